// The Label tab: add photos, type an expression, correct the answer and save it.

import { Refusal, get, post, remove } from "./api.js";
import { confirmed, h, onEnter, whenShown } from "./dom.js";
import * as drafts from "./drafts.js";
import { Editor } from "./editor.js";
import { takePhotos } from "./intake.js";
import { attempt, hint } from "./notices.js";
import { go, onArrival, remember } from "./places.js";
import { Sheet } from "./sheet.js";
import { Strip } from "./strip.js";

export const mount = (root) => new Labelling(root);

class Labelling {
  turn = 0; // counts the photos asked for, so that a slow one cannot replace a later one
  written = new Map(); // a photo's digest -> the model's expressions for it, or null while it writes

  constructor(root) {
    this.editor = new Editor(root, {
      commands: {
        accept: () => this.accept(),
        previous: () => this.step(-1),
        next: () => this.step(1),
        find: () => this.find(this.parts.expression.value),
        suggest: () => this.suggest(),
        type: () => this.parts.expression.select(),
        pick: () => this.parts.files.click(),
      },
      can: (command) => this.can(command),
      reopen: (sheet) => this.show(sheet),
    });
    this.parts = this.editor.parts;
    this.strip = new Strip(this.parts.strip, {
      open: (photo) => attempt(() => this.open(photo)),
      start: () => this.show(null),
      remove: (photo) => attempt(() => this.deletePhoto(photo)),
    });
    this.editor.addEventListener("draw", () => this.draw());
    onEnter(this.parts.expression, () => (this.sheet ? this.editor.run("find") : hint("Add a photo first.")));
    takePhotos(root, this.parts.files, (photo, previous) => this.added(photo, previous));
    for (const button of root.querySelectorAll("[data-example]"))
      button.addEventListener("click", () => attempt(() => this.tryExample(button.dataset)));

    whenShown(root, () => attempt(() => this.refresh()));
    onArrival("label", (kind, value) => attempt(() => (kind === "item" ? this.openItem(Number(value)) : this.open({ digest: value }))));
    go(location.hash.slice(1));
  }

  get sheet() {
    return this.editor.sheet;
  }

  can(command) {
    if (command === "suggest") return this.written.get(this.sheet.photo.digest) !== null;
    return command === "previous" || command === "next" ? Boolean(this.strip?.neighbour(command === "next" ? 1 : -1)) : true;
  }

  show(sheet) {
    this.turn += 1;
    this.strip.mark(sheet?.photo);
    this.editor.show(sheet);
    if (!sheet) return;
    if (sheet.active) this.editor.focus();
    else this.editor.run("type");
    const next = this.strip.neighbour(1);
    if (next) this.editor.stage.pictures(next);
  }

  /** The sheet at this address, or null if something else has been opened meanwhile. */
  async load(path) {
    const turn = (this.turn += 1);
    const view = await get(path);
    return turn === this.turn ? new Sheet(view) : null;
  }

  async open(photo) {
    const sheet = await this.load(`photos/${encodeURIComponent(photo.digest)}`);
    if (!sheet) return;
    sheet.activate(sheet.items.find(waits) ?? sheet.items.at(-1));
    this.show(sheet);
    if (!sheet.active) prepare(photo);
  }

  async openItem(id) {
    try {
      const sheet = await this.load(`items/${id}`);
      sheet?.activate(sheet.items.find((item) => item.id === id));
      if (sheet) this.show(sheet);
    } catch (error) {
      if (error instanceof Refusal && error.status === 404) drafts.forget(id);
      throw error;
    }
  }

  /** On coming back to this tab, catch up with what was saved or deleted in the others. */
  async refresh() {
    const { sheet, turn } = this;
    await this.strip.refresh();
    if (sheet && turn === this.turn) {
      const view = await get(`photos/${sheet.photo.digest}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
      if (turn !== this.turn) return;
      if (view) sheet.catchUp(view.items);
      else this.forget(sheet.photo);
    }
    this.editor.draw();
  }

  added(photo, previous) {
    this.strip.insert(photo, previous);
    if (previous) this.editor.draw();
    else attempt(() => this.open(photo));
  }

  async tryExample({ example, expression }) {
    const photo = await post(`examples/${example}`);
    this.strip.insert(photo);
    await this.open(photo);
    if (this.sheet?.photo.digest === photo.digest) await this.find(expression);
  }

  step(direction) {
    const photo = this.strip.neighbour(direction);
    return photo && this.open(photo);
  }

  async find(expression, suggested = false) {
    const { sheet, editor } = this;
    this.parts.expression.value = expression;
    const item = sheet.include(await post(`photos/${sheet.photo.digest}/items`, { expression, suggested }));
    sheet.activate(item);
    if (sheet !== this.sheet) return;
    editor.focus();
    await editor.run("predict", item);
    // The models are idle while the person checks this answer.
    const next = this.strip.unlabelled();
    if (next) prepare(next);
  }

  /** Save, then go to the photo's next unsaved item, or else to the next photo if that is still to be labelled. */
  async accept() {
    const { sheet, editor } = this;
    if (!sheet.active) return editor.run("type");
    const item = sheet.active;
    if (!editor.ready() || !(await editor.save()) || sheet !== this.sheet || item !== sheet.active || item.edited) return;
    const [waiting, next] = [sheet.items.find(waits), this.strip.unlabelled()];
    if (waiting) sheet.activate(waiting);
    else if (next && !this.unused(sheet).length) await this.open(next);
    else editor.run("type");
  }

  async suggest() {
    const { digest } = this.sheet.photo;
    this.written.set(digest, null);
    this.editor.draw();
    try {
      const expressions = await post(`photos/${digest}/suggest`);
      this.written.set(digest, expressions);
      if (!expressions.length) hint("The model wrote no expression for this photo.");
    } catch (error) {
      this.written.delete(digest);
      throw error;
    } finally {
      this.editor.draw();
    }
  }

  /** The model's expressions that the photo has no item for yet. */
  unused(sheet) {
    const written = this.written.get(sheet?.photo.digest) ?? [];
    return written.filter((text) => !sheet.items.some(({ view }) => view.expression === text));
  }

  async deletePhoto(photo) {
    if (!(await confirmed(`Delete ${photo.name}?`, "Its expressions and saved answers go with it, in every data set.", "Delete"))) return;
    await remove(`photos/${photo.digest}`);
    this.forget(photo);
  }

  forget(photo) {
    this.strip.drop(photo);
    if (photo.digest !== this.sheet?.photo.digest) return this.editor.draw();
    for (const { id } of this.sheet.items) drafts.forget(id);
    this.show(null);
  }

  draw() {
    const { sheet, parts, strip } = this;
    // Until something has been opened, the address may still name what is being fetched.
    if (this.turn) remember(sheet && (sheet.active ? `item=${sheet.active.id}` : `photo=${sheet.photo.digest}`));
    const [listed, saved] = [strip.photos[strip.place], sheet?.items.some(({ view }) => view.status === "reviewed")];
    if (listed && listed.saved !== saved) ((listed.saved = saved), strip.draw());

    const [writing, unused] = [this.written.get(sheet?.photo.digest) === null, this.unused(sheet)];
    if (this.offered === (this.offered = JSON.stringify([writing, unused]))) return;
    parts.written.hidden = !writing && !unused.length;
    const button = (text) => h("button", { dir: "auto", onclick: () => attempt(() => this.find(text, true)) }, text);
    parts.suggestions.replaceChildren(...(writing ? [h("p", { class: "note busy" }, h("strong", {}, "Writing…"))] : unused.map(button)));
    if (!parts.written.hidden) parts.written.scrollIntoView({ block: "nearest" });
  }
}

const waits = (item) => item.edited || item.view.status === "predicted";

// Only a head start: if it fails, Find does the work and shows the cause.
const prepare = (photo) => post(`photos/${photo.digest}/prepare`).catch(() => {});
