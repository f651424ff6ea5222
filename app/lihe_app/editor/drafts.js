// Unsaved edits, kept in this browser until the server has acknowledged them.

import { visit } from "./api.js";

const PREFIX = `lihe:${visit.scope}:draft:`;
export const changes = new EventTarget();
const announce = () => changes.dispatchEvent(new Event("change"));
const read = (id) => JSON.parse(localStorage.getItem(PREFIX + id));
const written = new WeakMap(); // an item's last draft, to tell it from one that another tab wrote
const identity = ({ view }) => `${view.photo.digest} ${view.expression}`; // a new workspace uses the same ids again
const warn = (event) => event.preventDefault();

addEventListener("storage", announce);

export const ids = () =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => Number(key.slice(PREFIX.length)));

export function forget(id) {
  localStorage.removeItem(PREFIX + id);
  announce();
}

/** Store the item's edits, or drop them if it has none left. */
export function keep(item) {
  if (!item.edited) {
    if (written.get(item) === localStorage.getItem(PREFIX + item.id)) forget(item.id);
    written.delete(item);
    return;
  }
  const { rows, none, version } = item;
  const draft = JSON.stringify({ of: identity(item), rows, none, version, refused: item.base === null });
  try {
    localStorage.setItem(PREFIX + item.id, draft);
    written.set(item, draft);
  } catch {
    addEventListener("beforeunload", warn); // the browser's storage is full, so leaving would lose the edit
  }
  announce();
}

/** Put an item's stored edits back. They keep their version, so a save made meanwhile shows as a conflict. */
export function restore(item) {
  const draft = read(item.id);
  if (draft?.of === identity(item)) {
    Object.assign(item, { rows: draft.rows, none: draft.none, version: draft.version });
    // Accepting the model's answer changes no box, but is work all the same.
    if (draft.refused && item.view.status !== "reviewed") item.base = null;
    if (item.edited) return keep(item);
    item.version = item.view.version;
  }
  if (draft) forget(item.id);
}
