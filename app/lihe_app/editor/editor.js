// The editor: a stage, a panel and a bar of buttons over one sheet. Keys and buttons run the same commands.

import { post } from "./api.js";
import * as assist from "./assist.js";
import { counted, drawIcons, parts } from "./dom.js";
import { inside } from "./geometry.js";
import { Gestures } from "./gestures.js";
import { listenForKeys } from "./keys.js";
import { models } from "./models.js";
import { attempt, dismiss, hint } from "./notices.js";
import { Panel } from "./panel.js";
import { complete, deleteItem, save, toSave } from "./saving.js";
import { Stage } from "./stage.js";

const ZOOM_STEP = 1.4;
const PAN_PIXELS = 60;
const NEEDS_NO_SHEET = new Set(["help", "previous", "type", "pick"]);

export class Editor extends EventTarget {
  sheet = null;
  grounding = new Set(); // keys of rows that wait for the model

  /** The tab supplies `commands` (accept, previous, next and its own), `can(command)` and `reopen(sheet)`. */
  constructor(root, { commands, can, reopen }) {
    super();
    Object.assign(this, { root, can, reopen, parts: parts(root) });
    this.commands = { ...this.ownCommands(), ...commands };
    drawIcons(root);
    this.stage = new Stage(this.parts.stage);
    this.gestures = new Gestures(this);
    this.panel = new Panel(this.parts.items, this);
    this.buttons = [...root.querySelectorAll("[data-command]")];
    for (const button of this.buttons) button.addEventListener("click", () => this.run(button.dataset.command));
    models.addEventListener("change", this.draw);
    listenForKeys(this);
    this.draw();
  }

  get modelsReady() {
    return models.ready;
  }

  show(sheet) {
    this.sheet?.removeEventListener("change", this.draw);
    this.sheet = sheet;
    sheet?.addEventListener("change", this.draw);
    Object.assign(this.gestures, { gesture: null, armed: false });
    dismiss("hint");
    this.stage.show(sheet);
    this.draw();
  }

  focus() {
    this.stage.element.focus({ preventScroll: true });
  }

  run(name, ...details) {
    if (!this.commands[name] || !(this.sheet || NEEDS_NO_SHEET.has(name))) return;
    if (this.gestures.gesture && name !== "cancel") return;
    if (name === "accept" && this.gestures.armed) return this.drawByKeyboard();
    return attempt(() => this.commands[name](...details));
  }

  ownCommands() {
    const withModel = Object.entries(assist).map(([name, act]) => [name, (...details) => act(this, ...details)]);
    return {
      ...Object.fromEntries(withModel),
      save: () => this.ready() && this.save(),
      undo: () => this.sheet.undo(),
      redo: () => this.sheet.redo(),
      discard: () => this.sheet.discard(),
      none: (item = this.sheet.active) => item && this.sheet.toggleNone(item),
      remove: () => this.sheet.remove(this.sheet.chosen),
      keepOnly: () => this.keepOnly(),
      selectAll: () => this.sheet.select(this.sheet.entries.map(({ row }) => row)),
      give: (place) => this.sheet.together && this.sheet.items[place] && this.sheet.give(this.sheet.items[place]),
      runnerUp: () => this.runnerUp(),
      editPhrase: () => this.root.querySelector(".row.selected input, .active .extras input")?.select(),
      nudge: (step, options) => this.nudge(step, options),
      arm: () => this.arm(!this.gestures.armed),
      cancel: () => this.cancel(),
      fit: () => this.stage.viewport.fit(),
      zoomIn: () => this.stage.viewport.zoom(ZOOM_STEP),
      zoomOut: () => this.stage.viewport.zoom(1 / ZOOM_STEP),
      help: () => this.parts.help.showModal(),
      flag: () => this.flag(),
      deleteItem: (item) => this.deleteItem(item),
    };
  }

  /** Whether the answer can be saved now. Nobody can vouch for boxes on a photo that they have not seen. */
  ready() {
    if (this.stage.fault) hint("The photo cannot be shown, so its answer cannot be saved.");
    return Boolean(this.sheet.active) && this.stage.painted && complete(this.sheet);
  }

  save() {
    return save(this, this.sheet);
  }

  arm(armed) {
    this.gestures.armed = armed;
    this.draw();
  }

  cancel() {
    if (this.gestures.gesture) this.gestures.cancel();
    else if (!this.gestures.armed) this.sheet.select([]);
    this.arm(false);
  }

  drawn(box) {
    this.arm(false);
    if (this.sheet.active) this.sheet.add({ box });
    else (hint("First say what the box is for: type an expression."), this.run("type"));
  }

  drawByKeyboard() {
    const { viewport, element } = this.stage;
    const [x, y] = [element.clientWidth / 2, element.clientHeight / 2];
    this.drawn(inside([...viewport.toPhoto([x - 60, y - 60]), ...viewport.toPhoto([x + 60, y + 60])], this.sheet.photo));
  }

  nudge([dx, dy], { far, ...options }) {
    const { viewport } = this.stage;
    if (this.sheet.chosen.length) this.sheet.nudge(far ? [10 * dx, 10 * dy] : [dx, dy], options);
    else if (!viewport.fitted) viewport.moveTo(viewport.x - PAN_PIXELS * dx, viewport.y - PAN_PIXELS * dy);
  }

  /** Select the next or previous row. False past either end, where Tab should leave the photo. */
  step(direction) {
    const entries = this.sheet?.entries ?? [];
    const next = entries[entries.findLastIndex((entry) => entry.selected) + direction];
    if (next) this.sheet.select([next.row]);
    return Boolean(next);
  }

  runnerUp() {
    const entry = this.sheet.current ?? this.sheet.entries[0];
    const ghost = entry?.item.ghosts(entry.row)[0];
    if (ghost) this.sheet.swap(entry, ghost, { cycle: true });
    else hint("There is no runner-up to try.");
  }

  keepOnly() {
    const items = new Set(this.sheet.chosen.map(({ item }) => item));
    this.sheet.remove(this.sheet.entries.filter(({ item, selected }) => items.has(item) && !selected));
  }

  async flag() {
    const { sheet } = this;
    const item = sheet.active;
    if (!item) return;
    const flagged = !item.view.flagged;
    await post(`items/${item.id}/flag`, { flagged });
    item.view.flagged = flagged;
    sheet.changed();
  }

  async deleteItem(item) {
    const { sheet } = this;
    if (await deleteItem(item.view)) {
      sheet.exclude(item);
      this.dispatchEvent(new Event("deleted"));
    }
    this.focus();
  }

  /** Light up a row and its box together. */
  highlight(key) {
    for (const element of this.root.querySelectorAll("[data-key]")) element.classList.toggle("lit", element.dataset.key === key);
  }

  draw = () => {
    const { sheet, parts } = this;
    const [item, chosen] = [sheet?.active, sheet?.chosen ?? []];
    this.root.classList.toggle("blank", !sheet);
    this.root.classList.toggle("no-items", !sheet?.items.length);
    this.root.classList.toggle("together", Boolean(sheet?.together));
    this.stage.element.classList.toggle("armed", this.gestures.armed);
    this.stage.draw();
    this.panel.draw();

    const enabled = {
      undo: sheet?.past.length,
      redo: sheet?.future.length,
      similar: sheet?.current?.row.box,
      keepOnly: chosen.length && item.shown.length > chosen.length,
      remove: chosen.length,
      ...Object.fromEntries(["accept", "save", "none", "flag", "arm"].map((name) => [name, item])),
    };
    const pressed = { none: item?.none, flag: item?.view.flagged, arm: this.gestures.armed };
    for (const button of this.buttons) {
      const name = button.dataset.command;
      button.disabled = !(name in enabled ? enabled[name] : (sheet || NEEDS_NO_SHEET.has(name)) && this.can(name));
      if (name in pressed) button.setAttribute("aria-pressed", Boolean(pressed[name]));
    }
    parts.discard.hidden = Boolean(sheet?.saving) || !sheet?.open.some((item) => item.edited);
    parts.selection.hidden = !chosen.some(({ row }) => row.box);
    parts.caption.textContent = sheet ? `${sheet.photo.name} · ${sheet.photo.width} × ${sheet.photo.height}` : "";
    const [words, tone] = this.saveState();
    Object.assign(parts.state, { textContent: words, className: `state ${tone}` });
    const { current } = sheet ?? {};
    const spoken = current ? `Box ${current.number}, ${current.row.phrase}` : `${counted(chosen.length, "box", "boxes")} selected`;
    if (parts.spoken.textContent !== spoken) parts.spoken.textContent = spoken;
    this.dispatchEvent(new Event("draw"));
  };

  saveState() {
    const { sheet } = this;
    if (!sheet?.active) return ["", ""];
    if (sheet.saving) return ["Saving…", ""];
    if (sheet.items.some((item) => item.edited)) return ["Unsaved edits", "warn"];
    return toSave(sheet).every(({ view }) => view.review?.source === "person") ? ["Saved", "good"] : ["Not reviewed", ""];
  }
}
