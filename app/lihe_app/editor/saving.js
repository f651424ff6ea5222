// Saving. An answer counts as saved only when the server says so; until then its draft stays in the browser.

import { Refusal, post, remove, visit } from "./api.js";
import { confirmed } from "./dom.js";
import * as drafts from "./drafts.js";
import { dismiss, hint, problem } from "./notices.js";

let lastSave = Promise.resolve();

const alreadyMine = ({ edited, view: { review, flagged } }) =>
  !edited && !flagged && review?.source === "person" && review.reviewer === visit.user;

/** The items that a save would write: those on screen, and any other with edits. */
export const toSave = (sheet) => sheet.items.filter((item) => (sheet.open.includes(item) || item.edited) && !alreadyMine(item));

/** Whether the sheet can be saved as it is. If not, shows the person what is missing. */
export function complete(sheet) {
  const item = toSave(sheet).find((item) => item.obstacle);
  if (!item) return true;
  if (item !== sheet.active) sheet.activate(item);
  hint(item.busy ? "The model is still looking." : item.obstacle);
  return false;
}

/** Resolves to whether everything was saved. Saves run in turn, so that each starts from the last one's version. */
export function save(editor, sheet) {
  sheet.saving = true;
  sheet.changed();
  const sent = lastSave.then(() => send(editor, sheet));
  lastSave = sent.catch(() => {});
  return sent.finally(() => {
    sheet.saving = false;
    sheet.changed();
  });
}

async function send(editor, sheet) {
  let saved = true;
  for (const item of toSave(sheet)) saved = (await sendItem(editor, sheet, item)) && saved;
  return saved;
}

async function sendItem(editor, sheet, item) {
  const topic = `item ${item.id}`;
  const { answer, version, view } = item;
  const boxes = item.shown.map(({ phrase, box }) => ({ phrase, box }));
  const back = sheet === editor.sheet ? {} : { Open: () => editor.reopen(sheet) };
  if (item.obstacle) return false;
  try {
    const result = await post(`items/${item.id}/review`, { version, boxes, prediction: view.prediction?.id, picked: sheet.picked });
    if (result.conflict) return showConflict(editor, sheet, item, result.item), false;
    Object.assign(item, { view: result.item, version: result.item.version, base: answer });
    dismiss(topic);
    return true;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    item.base = null; // even a plain acceptance is now work that could be lost
    const again = error.status === 401 ? { "Sign in": () => location.reload() } : { "Try again": () => save(editor, sheet) };
    const text = `“${view.expression}” was not saved. ${error.message} Your answer is kept in this browser.`;
    problem(text, { topic, actions: { ...again, ...back } });
    return false;
  } finally {
    drafts.keep(item);
  }
}

function showConflict(editor, sheet, item, theirs) {
  item.base = null;
  const keepMine = () => {
    item.version = theirs.version;
    return save(editor, sheet);
  };
  // Undo brings the person's own answer back, so they can compare the two.
  const showTheirs = () => {
    editor.reopen(sheet);
    if (item !== sheet.active) sheet.activate(item);
    sheet.edit(() => item.reset(theirs));
  };
  const who = theirs.review && theirs.review.reviewer !== visit.user ? `by ${theirs.review.reviewer}` : "elsewhere";
  problem(`“${theirs.expression}” was changed ${who} after you opened it, so yours was not saved.`, {
    topic: `item ${item.id}`,
    actions: { "Show theirs": showTheirs, "Save mine over it": keepMine },
  });
}

/** Delete an item, if the person confirms. */
export async function deleteItem({ id, expression }) {
  const detail = "Its predictions and every saved version go with it. The photo stays.";
  if (!(await confirmed(`Delete “${expression}”?`, detail, "Delete"))) return false;
  await remove(`items/${id}`);
  drafts.forget(id);
  dismiss(`item ${id}`);
  return true;
}
