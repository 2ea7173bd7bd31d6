// The page's screens of text. Text reaches the page only through textContent, so it can never run as code.
const DOUBLE_CLICK_SECONDS = 0.5;

export const element = (id) => document.getElementById(id);

export function wait(seconds) {
  return new Promise((resolve) => setTimeout(resolve, seconds * 1000));
}

// Resolves with the button's id when it is clicked.
export function clicked(id) {
  return new Promise((resolve) => {
    element(id).onclick = () => resolve(id);
  });
}

export function submitted(form) {
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve();
    };
  });
}

let lastClickAt = -Infinity;
addEventListener("click", () => { lastClickAt = performance.now(); }, { capture: true });

// The second half of a double click must not land on the next screen's button, and skip that screen unread.
async function outwaitDoubleClick(section) {
  const secondsLeft = DOUBLE_CLICK_SECONDS - (performance.now() - lastClickAt) / 1000;
  if (secondsLeft <= 0) return;
  const controls = section.querySelectorAll("button, a, input[type=range]");
  for (const control of controls) control.toggleAttribute("disabled", true);
  await wait(secondsLeft);
  for (const control of controls) control.toggleAttribute("disabled", false);
}

// Shows one section and hides the others. An empty line in `text` starts a paragraph.
export function show(id, title, text) {
  const shown = element(id);
  for (const section of document.querySelectorAll("section")) section.hidden = section !== shown;
  if (title) {
    shown.querySelector("h1").textContent = title;
    const paragraphs = text.trim().split(/\n\s*\n/).map((words) => {
      const paragraph = document.createElement("p");
      paragraph.textContent = words;
      return paragraph;
    });
    shown.querySelector(".text").replaceChildren(...paragraphs);
  }
  if (id !== "trial") outwaitDoubleClick(shown);
  scrollTo(0, 0);
}

// Shows a message, and resolves when the participant goes on.
export function tell(title, text) {
  show("message", title, text);
  return clicked("continue");
}

// Shows a last message, with the completion link if there is one.
export function end(title, text, link) {
  show("message", title, text);
  element("continue").hidden = true;
  if (link) {
    element("completion").href = link;
    element("completion").hidden = false;
  }
}

// Says that another window has taken over. Nothing on this page can be used any more.
export function supersede() {
  document.body.className = "superseded";
  element("superseded").hidden = false;
}
