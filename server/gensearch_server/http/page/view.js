// Shows a search at one of its steps.
import { create, element, setText } from "./dom.js";
import { draw } from "./sky.js";
import { caption, headline, howItWasSolved, percent } from "./wording.js";

const RIVAL_PIXELS = 320;
const LEAST_CHANCE_LISTED = 0.01;

/** Show a Search with its slider at `position`. It may have no step yet. */
export function showSearch(search, position) {
  const step = search.steps[position];
  // Any dots have a best outline, but to show it beside "Only noise" would contradict the verdict.
  const isOnlyNoise = step?.isAnswer && search.solution.verdict === "noise";
  const outlines = isOnlyNoise ? undefined : step;

  element("result").hidden = false;
  draw(element("sky"), search.stimulus.dots, outlines?.best);
  setText("caption", step ? caption(step, search.solution) : "");
  showSlider(search, position);
  showAnswer(search);
  showDownload(search.isStarting ? search.download : null);
  showRivals(search.stimulus.dots, outlines);
  showChances(search.solution);
  showOverlap(search, outlines);
  showButtons(search);
}

function showSlider(search, position) {
  const last = search.steps.length - 1;
  element("step").max = Math.max(last, 0);
  element("step").value = position;
  element("step").setAttribute("aria-valuetext", element("caption").textContent);
  element("back").setAttribute("aria-disabled", position <= 0);
  element("forward").setAttribute("aria-disabled", position >= last);
}

function showAnswer(search) {
  const { title, meaning } = headline(search);
  setText("name", `${search.stimulus.name}, ${search.stimulus.dots.length} dots`);
  setText("verdict", title);
  setText("meaning", meaning);
  setText("searched", search.solution ? howItWasSolved(search) : "");
  element("verdict").classList.toggle("doubt", search.state !== "running" && search.solution?.verdict !== "found");
}

function showDownload(download) {
  element("download").hidden = !download;
  if (!download) return;
  element("download-bar").value = download.received_bytes / download.total_bytes;
  setText("download-size", `${Math.floor(download.received_bytes / 1e6)} MB so far`);
}

function showRivals(dots, step) {
  const rivals = step?.rivals ?? [];
  element("rivals-part").hidden = rivals.length === 0;
  if (step) setText("rivals-title", `Rivals in generation ${step.generation}`);

  // The items are kept from step to step, because in WebKit a new canvas is blank for a moment.
  const list = element("rivals");
  while (list.children.length > rivals.length) list.lastChild.remove();
  while (list.children.length < rivals.length) {
    const canvas = create("canvas", { width: RIVAL_PIXELS, height: RIVAL_PIXELS });
    list.append(create("li", {}, canvas, create("span")));
  }
  for (const [index, rival] of rivals.entries()) {
    const [canvas, name] = list.children[index].children;
    draw(canvas, dots, rival);
    name.textContent = rival.label_name;
  }
}

function showChances(solution) {
  element("chances-part").hidden = !solution;
  if (!solution) return;
  setText("chances-title", solution.verdict ? "What the dots may show" : "Shares of the vote");
  const items = possibilities(solution).map(({ name, weight }) => {
    const bar = create("progress", { value: weight });
    bar.setAttribute("aria-hidden", true);
    return create("li", {}, create("span", {}, name), bar, create("span", {}, percent(weight)));
  });
  element("chances").replaceChildren(...items);
}

/** The solution's label, and every other possibility that has some chance, likeliest first. */
function possibilities(solution) {
  const [label, ...others] = solution.top;
  if (solution.verdict) {
    const named = solution.top.reduce((sum, { weight }) => sum + weight, 0);
    // To a reader, a class beyond the first five and an object of no class are both "something else".
    others.push({ name: "something else", weight: 1 - named - solution.nothing });
    others.push({ name: "no object", weight: solution.nothing });
  }
  const listed = [label, ...others.filter(({ weight }) => weight >= LEAST_CHANCE_LISTED)];
  return listed.sort((a, b) => b.weight - a.weight);
}

function showOverlap(search, step) {
  const iou = step?.overlap?.iou_dots;
  element("iou-part").hidden = iou === undefined;
  setText("iou-title", `Overlap with ${search.drawing?.name ?? "the true outline"}:`);
  setText("iou", iou?.toFixed(2) ?? "");
}

function showButtons(search) {
  const isRunning = search.state === "running";
  // A button that is hidden would take the keyboard's focus with it.
  if (!isRunning && document.activeElement === element("stop")) element("step").focus();
  element("stop").hidden = !isRunning;
  element("actions").hidden = !search.solution;
}
