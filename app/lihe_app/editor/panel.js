// The list beside the photo: each expression, its phrases, their runners-up, and boxes that could be added.

import { composing, counted, h, icon, iconButton, keyedList, onEnter, percent, scored } from "./dom.js";
import { COLOURS } from "./item.js";
import { crop } from "./pictures.js";

const ROWS_WITH_GHOSTS = 3; // in a longer list, only the selected row shows its runners-up
const MAX_CHARACTERS = 1000;

/** An item's state in a word or two, and the tone to show it in. */
export function standing({ status, review, prediction }, edited = false) {
  if (edited) return ["Unsaved", "warn"];
  if (review) return { person: ["Saved", "good"], import: ["Imported", "good"], bulk: ["Bulk accepted", ""] }[review.source];
  if (prediction) return [prediction.confidence === null ? "To review" : `${percent(Math.min(prediction.confidence, 0.99))} sure`, "accent"];
  return status === "failed" ? ["Failed", "bad"] : ["Not labelled", ""];
}

/** A module's name, its weight, and the words shaded by the attention that it gave them. */
function describeModule({ name, weight, words }) {
  const shaded = ([word, attention]) => [h("mark", { style: `--attention: ${percent(0.7 * attention)}`, title: percent(attention) }, word), " "];
  return [h("dt", {}, name), h("dd", {}, percent(weight)), h("dd", {}, words.flatMap(shaded))];
}

export class Panel {
  constructor(element, editor) {
    this.editor = editor;
    this.items = keyedList(element, (item) => item, (item) => this.section(item));
  }

  get sheet() {
    return this.editor.sheet;
  }

  draw() {
    this.items(this.sheet?.items ?? []);
  }

  section(item) {
    const { editor } = this;
    const number = h("span", { class: "number" });
    const chip = h("span");
    const flag = h("span", { class: "flagged", title: "Flagged" }, icon("flag"));
    const source = h("span", { class: "chip", title: "The model wrote this expression. Saving makes it yours." }, "Suggested");
    const title = h("button", { class: "title", onclick: () => this.sheet.activate(item) }, number, h("bdi", {}, item.view.expression));
    const bin = iconButton("bin", "Delete this expression", () => editor.run("deleteItem", item));
    const [note, list, tray] = [h("div", { class: "note" }), h("ol", { class: "rows" }), h("div", { class: "tray" })];
    const more = h("input", { placeholder: "Add a phrase…", "aria-label": "Add a phrase", maxlength: MAX_CHARACTERS, dir: "auto" });
    onEnter(more, () => {
      if (!more.value.trim()) return;
      editor.run("addPhrase", item, more.value.trim());
      more.value = "";
      editor.focus();
    });
    const heading = h("h3", {}, "Other candidates", h("span", {}, "click to add"));
    const extras = h("div", { class: "extras" }, more, heading, tray);
    const body = h("div", { class: "body" }, note, list, extras);
    const element = h("section", { class: "item" }, h("header", {}, title, flag, source, chip, bin), body);
    const rows = keyedList(list, ({ row }) => row.key, (entry) => this.row(entry));
    const suggestions = this.crops(tray, (candidate) => this.suggestion(candidate));
    let said;

    const update = () => {
      const { sheet } = this;
      const place = sheet.items.indexOf(item);
      const [active, open] = [item === sheet.active, sheet.open.includes(item)];
      element.classList.toggle("active", active);
      element.style = `--colour: var(--box-${place % COLOURS})`;
      title.setAttribute("aria-expanded", open);
      Object.assign(number, { hidden: !sheet.together, textContent: place + 1 });
      const [words, tone] = standing(item.view, item.edited);
      Object.assign(chip, { textContent: words, className: `chip ${tone}`, hidden: item.busy });
      chip.title = item.view.review ? `By ${item.view.review.reviewer}` : "";
      flag.hidden = !item.view.flagged;
      source.hidden = !item.view.suggested;
      body.hidden = !open;
      extras.hidden = !active || item.busy;
      const message = this.message(item);
      if (said !== (said = JSON.stringify(message))) this.writeNote(note, item, message);
      rows(sheet.entries.filter((entry) => entry.item === item));
      suggestions(active ? item.suggestions() : []);
      heading.hidden = !tray.children.length;
      tray.classList.toggle("can-swap", Boolean(sheet.current));
    };
    return { element, update };
  }

  /** What to say above the rows: `[kind, headline, detail, button's label, its command]`. */
  message(item) {
    const { prediction, review, error } = item.view;
    if (item.busy) return ["busy", "Finding…", this.editor.modelsReady ? "" : "The models are still loading."];
    if (item.none && item.rows.length) {
      const dismissed = !item.edited && !review && prediction?.phrases.length === 0;
      const label = dismissed ? "It is there: show the best guess" : `Restore ${counted(item.rows.length, "box", "boxes")}`;
      return ["none", "Nothing matches", "", label, "none"];
    }
    if (item.none) return ["none", "Nothing matches", "If something does, draw a box around it."];
    if (item.rows.length) return null;
    if (prediction || review) return ["empty", "No box", "Draw one, or mark that nothing matches.", "No target", "none"];
    return ["empty", error ? "The model failed" : "Not labelled yet", error ?? "Draw a box, or ask the model.", "Ask the model", "predict"];
  }

  writeNote(note, item, message) {
    note.hidden = !message;
    const [kind, headline, detail, label, command] = message ?? [];
    note.className = `note ${kind}`;
    const button = label && h("button", { onclick: () => this.editor.run(command, item) }, label);
    note.replaceChildren(...[headline && h("strong", {}, headline), detail && h("p", {}, detail), button].filter(Boolean));
  }

  row(entry) {
    const { editor } = this;
    const number = h("span", { class: "number" });
    const text = h("input", { maxlength: MAX_CHARACTERS, dir: "auto" });
    const score = h("span", { class: "score" });
    const bin = iconButton("close", "Remove this box", () => this.sheet.remove([entry]));
    const invitation = h("p", { class: "invitation" }, "Seen, but no box fits it. Draw one on the photo.");
    const strip = h("div", { class: "tray runners-up" });
    const shares = h("dl", { class: "modules" });
    const element = h("li", { class: "row", "data-key": entry.row.key }, h("div", { class: "line" }, number, text, score, bin), invitation, strip, shares);
    const ghosts = this.crops(strip, (ghost) => this.cropButton(ghost, "swap", "Use this runner-up", () => this.sheet.swap(entry, ghost)));

    let typed = false;
    const commit = (command) => {
      const phrase = text.value.trim();
      typed = false;
      if (phrase && phrase !== entry.row.phrase) editor.run(command, entry, phrase);
      else text.value = entry.row.phrase;
    };
    text.addEventListener("input", () => (typed = true));
    text.addEventListener("blur", () => typed && commit("rename"));
    text.addEventListener("focus", () => entry.selected || this.sheet.select([entry.row]));
    text.addEventListener("keydown", (event) => event.key === "Escape" && !composing(event) && (text.value = entry.row.phrase));
    onEnter(text, () => (commit("retype"), editor.focus()));
    element.addEventListener("pointerenter", () => editor.highlight(entry.row.key));
    element.addEventListener("pointerleave", () => editor.highlight(null));
    element.addEventListener("click", (event) => {
      if (!event.composedPath().some((node) => node.matches?.("button, input"))) this.sheet.select([entry.row]);
    });

    const update = (latest) => {
      const { item, row, selected, colour } = (entry = latest);
      const alone = row === this.sheet.current?.row;
      if (alone && !element.classList.contains("selected")) queueMicrotask(() => element.scrollIntoView({ block: "nearest" }));
      element.classList.toggle("selected", selected);
      element.style = `--colour: var(--box-${colour})`;
      number.textContent = entry.number;
      text.setAttribute("aria-label", `Phrase ${entry.number}`);
      if (!typed) text.value = row.phrase;
      element.classList.toggle("busy", editor.grounding.has(row.key));
      score.textContent = row.box && row.score !== null ? scored(row.score) : "";
      invitation.hidden = Boolean(row.box) || editor.grounding.has(row.key);
      const modules = (alone && item.modules(row)) || [];
      shares.hidden = !modules.length;
      shares.replaceChildren(...modules.flatMap(describeModule));
      ghosts(alone || this.sheet.entries.length <= ROWS_WITH_GHOSTS ? item.ghosts(row) : []);
    };
    return { element, update };
  }

  crops(parent, create) {
    return keyedList(parent, ({ box }) => box.join(), (candidate) => ({ element: create(candidate) }));
  }

  /** A close-up of a candidate. Pointing at it outlines the candidate on the photo. */
  cropButton({ box, score }, glyph, label, act) {
    const { stage } = this.editor;
    const [point, leave] = [() => stage.point(box), () => stage.point(null)];
    const caption = scored(score);
    const onclick = () => (leave(), act());
    const events = { onclick, onpointerenter: point, onfocus: point, onpointerleave: leave, onblur: leave };
    const face = [crop(stage.picture, this.sheet.photo, box), h("span", {}, icon(glyph), caption)];
    return h("button", { class: "crop", title: label, "aria-label": `${label}, ${caption}`, ...events }, face);
  }

  suggestion(candidate) {
    const add = this.cropButton(candidate, "plus", "Add this box", () => this.sheet.add(candidate));
    const swap = iconButton("swap", "Use instead of the selected box", () => {
      this.editor.stage.point(null);
      this.sheet.swap(this.sheet.current, candidate);
    });
    swap.addEventListener("pointerenter", () => this.editor.stage.point(candidate.box));
    swap.addEventListener("pointerleave", () => this.editor.stage.point(null));
    return h("div", { class: "suggestion" }, add, swap);
  }
}
