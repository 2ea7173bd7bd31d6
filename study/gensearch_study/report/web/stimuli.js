"use strict";
// Sorts and filters the list of stimuli. Each row carries its flags, and each cell of a number its exact value.
const list = document.getElementById("stimuli");
const allRows = () => [...list.tBodies[0].rows];
const listedRows = () => allRows().filter((row) => !row.hidden);

// Matches the typed text anywhere, but never a part of a number: 5 finds "set_5", and not "set_15".
function searchPattern(typed) {
  const literal = typed.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const before = /^\d/.test(typed) ? "(?<!\\d)" : "";
  const after = /\d$/.test(typed) ? "(?!\\d)" : "";
  return new RegExp(before + literal + after, "i");
}

function filterList() {
  const flag = document.querySelector("[name=flag]:checked");
  const typed = document.getElementById("find").value.trim();
  const pattern = searchPattern(typed);
  for (const row of allRows()) {
    const hasText = [...row.querySelectorAll("[data-searched]")].some((cell) => pattern.test(cell.textContent));
    const hasFlag = flag.value === "" || row.dataset.flags.split(" ").includes(flag.value);
    row.hidden = !(hasText && hasFlag);
  }

  // The filters are not printed, so this line is what tells a reader on paper that rows are missing.
  const conditions = [];
  if (flag.value) conditions.push(flag.dataset.label.toLowerCase());
  if (typed) conditions.push(`name or class has “${typed}”`);
  const status = document.getElementById("filtered");
  status.hidden = conditions.length === 0;
  status.textContent = `Showing ${listedRows().length} of ${allRows().length} stimuli: ${conditions.join("; ")}.`;
}

function sortList(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

  const collator = new Intl.Collator("en", { numeric: true });
  const rows = allRows().sort((firstRow, secondRow) => {
    const first = firstRow.cells[heading.cellIndex];
    const second = secondRow.cells[heading.cellIndex];
    // Empty cells go last in either direction.
    if (!first.textContent || !second.textContent) return Number(!first.textContent) - Number(!second.textContent);
    if ("value" in first.dataset) return sign * (first.dataset.value - second.dataset.value);
    return sign * collator.compare(first.textContent, second.textContent);
  });
  for (const row of rows) list.tBodies[0].append(row);
}

for (const heading of list.tHead.rows[0].cells) heading.querySelector("button").onclick = () => sortList(heading);
document.getElementById("filters").oninput = filterList;
addEventListener("pageshow", filterList); // a browser restores the filters after a reload
