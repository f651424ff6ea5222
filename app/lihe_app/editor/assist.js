// Edits that ask the model. Its answer takes time, and never overwrites what a person did meanwhile.

import { post } from "./api.js";
import { counted } from "./dom.js";
import { near } from "./item.js";
import { hint } from "./notices.js";

const SAME_THING = 0.6; // IoU

export async function predict(editor, item) {
  const { sheet } = editor;
  if (item.busy) return;
  item.busy = true;
  sheet.changed();
  try {
    const view = await post(`items/${item.id}/predict`);
    if (!sheet.items.includes(item)) return;
    sheet.include(view);
    if (item !== sheet.active) return;
    if (!item.edited && !view.review) return sheet.activate(item);
    const replace = () => sheet.open.includes(item) && sheet.edit(() => item.usePrediction());
    hint("This expression has a person's answer, which was kept.", { actions: { "Use the model's answer": replace } });
  } finally {
    item.busy = false;
    sheet.changed();
  }
}

export function rename(editor, { row }, phrase) {
  editor.sheet.edit(() => void (row.phrase = phrase));
}

export function retype(editor, entry, phrase) {
  rename(editor, entry, phrase);
  return ground(editor, entry.item, entry.row);
}

export function addPhrase(editor, item, phrase) {
  editor.sheet.edit(() => {
    item.reopen();
    item.rows.push(item.row({ phrase }));
    return item.rows.slice(-1);
  });
  return ground(editor, item, item.rows.at(-1));
}

/** Find one row's phrase again. A box that a person placed stays, and what is found becomes its ghosts. */
async function ground(editor, item, row) {
  const { sheet } = editor;
  const [asked, steps] = [JSON.stringify([row.phrase, row.box]), sheet.past.length];
  const taken = item.boxes.filter((box) => box !== row.box);
  editor.grounding.add(row.key);
  sheet.changed();
  try {
    const found = await post(`photos/${sheet.photo.digest}/phrase`, { text: row.phrase, taken });
    item.found.unshift(found);
    const index = item.rows.findIndex((now) => now.key === row.key && JSON.stringify([now.phrase, now.box]) === asked);
    if (index < 0 || !sheet.open.includes(item) || sheet !== editor.sheet) return;
    const now = item.rows[index];
    const change = () => {
      if ((now.box && now.score === null) || !found.targets.length) return void (now.ghosts = found.candidates);
      const rows = item.rowsFor(found, now.colour);
      rows[0].key = now.key;
      item.rows.splice(index, 1, ...rows);
    };
    sheet.edit(change, { amend: sheet.past.length === steps });
  } finally {
    editor.grounding.delete(row.key);
    sheet.changed();
  }
}

export async function similar(editor) {
  const { sheet } = editor;
  const { item, row } = sheet.current ?? {};
  if (!row?.box) return hint("Select one box first, to add the others like it.");
  editor.grounding.add(row.key);
  sheet.changed();
  try {
    const candidates = await post(`photos/${sheet.photo.digest}/similar`, { box: row.box });
    if (!sheet.open.includes(item) || sheet !== editor.sheet) return;
    const fresh = candidates.filter(({ box }) => !near(box, item.boxes, SAME_THING));
    if (!fresh.length) return hint("No other box is like this one.");
    sheet.edit(() => fresh.map(({ box, score }) => item.add({ box, score, phrase: row.phrase })));
    hint(`Added ${counted(fresh.length, "box", "boxes")}.`);
  } finally {
    editor.grounding.delete(row.key);
    sheet.changed();
  }
}
