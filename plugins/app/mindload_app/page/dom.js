// Making and changing elements. Text is only ever set as text, so nothing that a user or a stream names becomes markup.

export const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function button(text, onClick, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, text);
  element.addEventListener("click", onClick);
  return element;
}

export function setText(id, text) {
  const element = byId(id);
  if (element.textContent !== text) element.textContent = text; // or a screen reader would say it again
}

export function show(id, isShown) {
  byId(id).hidden = !isShown;
}

/** An element that is there only while it has something to say. */
export function say(id, text) {
  setText(id, text || "");
  show(id, text);
}

const listed = new Map();

/** Fill a list, unless it holds these items already: rebuilding it would take the keyboard's focus away. */
export function setList(id, items, contentOf = (item) => [item]) {
  const key = JSON.stringify(items);
  if (listed.get(id) === key) return;
  listed.set(id, key);
  byId(id).replaceChildren(...items.map((item) => html("li", {}, ...contentOf(item))));
}

export function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle(event);
  });
}
