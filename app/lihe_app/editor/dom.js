// Building elements. Text always goes in as text nodes, never as markup.

const ICONS = {
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  swap: "M4 8h15l-4-4M20 16H5l4 4",
  undo: "M8 5L4 9l4 4M4 9h10a5 5 0 010 10h-3",
  redo: "M16 5l4 4-4 4M20 9H10a5 5 0 000 10h3",
  left: "M15 5l-7 7 7 7",
  right: "M9 5l7 7-7 7",
  draw: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5M12 9v6M9 12h6",
  fit: "M4 5h16v14H4zM8 15l3-4 3 3 2-2",
  none: "M12 4a8 8 0 100 16 8 8 0 000-16zM6.5 6.5l11 11",
  flag: "M6 21V4h12l-3 4 3 4H6",
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  search: "M11 4a7 7 0 100 14 7 7 0 000-14zM16 16l5 5",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  keys: "M3 6h18v12H3zM7 10h.01M11 10h.01M15 10h.01M8 14h8",
  spark: "M11 4l1.8 5.2L18 11l-5.2 1.8L11 18l-1.8-5.2L4 11l5.2-1.8zM19 16v4M17 18h4",
  done: "M5 13l4 4L19 7",
};

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

export const iconButton = (name, label, onclick) =>
  h("button", { type: "button", class: "quiet", title: label, "aria-label": label, onclick }, icon(name));

export function drawIcons(root) {
  for (const element of root.querySelectorAll("[data-icon]")) element.prepend(icon(element.dataset.icon));
}

/** The elements under `root` that have a `data-part`, by name. A form's field named "dataset" hides its `dataset`. */
export const parts = (root) =>
  Object.fromEntries([...root.querySelectorAll("[data-part]")].map((element) => [element.getAttribute("data-part"), element]));

/**
 * Show one child for each entry. Children are kept between calls, so focus and half-typed text survive.
 * `create(entry)` returns `{element, update(entry)}`.
 */
export function keyedList(parent, keyOf, create) {
  let shown = new Map();
  return (entries) => {
    const next = new Map(entries.map((entry) => [keyOf(entry), shown.get(keyOf(entry)) ?? create(entry)]));
    const previous = shown;
    shown = next;
    for (const [key, child] of previous) if (!next.has(key)) child.element.remove();
    entries.forEach((entry, index) => {
      const child = next.get(keyOf(entry));
      if (parent.children[index] !== child.element) parent.insertBefore(child.element, parent.children[index] ?? null);
      child.update?.(entry);
    });
  };
}

export const visible = (element) => element.offsetParent !== null;

/** Call `shown` each time that the element's tab is opened. */
export function whenShown(element, shown) {
  let before = false;
  new ResizeObserver(() => {
    if (visible(element) && !before) shown();
    before = visible(element);
  }).observe(element);
}

/** Safari ends an input method's composition before it reports the Enter that confirmed it. */
export const composing = (event) => event.isComposing || event.keyCode === 229;

export function onEnter(input, confirmed) {
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !composing(event) && !event.repeat && !event.ctrlKey && !event.metaKey) confirmed();
  });
}

export const percent = (share) => `${Math.round(100 * share)}%`;
/** A box's score. One that a person placed has none. */
export const scored = (score) => (score === null ? "yours" : score < 0.005 ? "<1%" : percent(score));
export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
export const tally = ({ count, at_least }) => count.toLocaleString("en") + (at_least ? "+" : "");

/** Ask before something that cannot be undone. */
export function confirmed(question, detail, action) {
  const buttons = [h("button", { value: "" }, "Cancel"), h("button", { value: "yes", class: "danger" }, action)];
  const form = h("form", { method: "dialog" }, h("h2", {}, question), h("p", {}, detail), h("footer", {}, buttons));
  const dialog = h("dialog", { "aria-label": question }, form);
  document.querySelector("#shell").append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}
