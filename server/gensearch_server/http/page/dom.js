// Small helpers for the document. Text reaches the page only as text, never as HTML.

export function element(id) {
  return document.getElementById(id);
}

/** A new element with these properties, and these elements or texts inside it. */
export function create(tag, properties, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

/** Set an element's text. The same text is not set twice, because a screen reader would read it out again. */
export function setText(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}
