// The pointer on the stage. The sheet changes only when a gesture ends, so each is one undo step and Esc can drop it.

import { area, between, centre, contains, inside, shifted, stretched } from "./geometry.js";

const CLICK_PIXELS = 4;

export class Gestures {
  armed = false; // the next drag draws, even inside a box
  spaceHeld = false;
  gesture = null;

  constructor(editor) {
    Object.assign(this, { editor, stage: editor.stage, viewport: editor.stage.viewport });
    const on = (name, handle) =>
      this.stage.element.addEventListener(name, (event) => editor.sheet && handle(event), { passive: false });
    on("pointerdown", (event) => this.press(event));
    on("pointermove", (event) => (this.gesture ? this.drag(event) : this.hover(event)));
    on("pointerup", (event) => this.release(event));
    on("pointercancel", () => this.cancel());
    on("pointerleave", () => editor.highlight(null));
    on("wheel", (event) => {
      event.preventDefault();
      this.viewport.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), this.viewport.pointer(event));
    });
  }

  get sheet() {
    return this.editor.sheet;
  }

  /** The row whose tag is under the pointer, else the smallest box there. */
  entryAt(event) {
    const point = this.viewport.toPhoto(this.viewport.pointer(event));
    const entries = this.sheet.entries.filter(({ row }) => row.box);
    const key = event.target.closest(".tag")?.dataset.key;
    const under = entries.filter(({ row }) => (key ? row.key === key : contains(row.box, point, 3 / this.viewport.scale)));
    return under.sort((a, b) => area(a.row.box) - area(b.row.box))[0];
  }

  hover(event) {
    const entry = this.armed || event.target.closest("[data-ghost]") ? null : this.entryAt(event);
    this.stage.element.classList.toggle("over-box", Boolean(entry));
    this.editor.highlight(entry?.row.key);
  }

  press(event) {
    if (event.button > 1 || !event.isPrimary) return;
    event.preventDefault();
    this.editor.focus(); // first, so that a phrase being typed is kept
    const start = this.viewport.pointer(event);
    this.gesture = { ...this.choose(event), start, from: this.viewport.toPhoto(start), dragging: false };
    this.stage.element.setPointerCapture(event.pointerId);
  }

  /** A gesture is `{move(from, to, screenStep), end(), click()}`, each optional. */
  choose(event) {
    if (event.button === 1 || this.spaceHeld) return this.panning();
    if (this.armed) return this.drawing();
    const { handle } = event.target.dataset;
    if (handle) return this.resizing(this.sheet.current.row, handle);
    const entry = this.entryAt(event);
    if (event.shiftKey) return this.sweeping(entry);
    const gesture = entry ? this.moving(entry) : this.drawing();
    const ghost = this.stage.ghosts[event.target.closest("[data-ghost]")?.dataset.ghost];
    if (!ghost) return { ...gesture, click: () => this.sheet.select(entry ? [entry.row] : []) };
    const swaps = this.sheet.current && !event.target.closest("[data-also]");
    return { ...gesture, click: () => (swaps ? this.sheet.swap(this.sheet.current, ghost) : this.sheet.add(ghost)) };
  }

  drag(event) {
    const { gesture } = this;
    const at = this.viewport.pointer(event);
    const step = [at[0] - gesture.start[0], at[1] - gesture.start[1]];
    gesture.dragging ||= Math.hypot(...step) >= CLICK_PIXELS;
    if (!gesture.dragging) return;
    gesture.move(gesture.from, this.viewport.toPhoto(at), step);
    this.stage.draw();
  }

  release(event) {
    const { gesture } = this;
    if (!gesture) return;
    this.drag(event);
    const { outline } = this.stage;
    const dragged = [...this.stage.dragged.values()];
    this.cancel();
    if (gesture.dragging) gesture.end?.({ outline, dragged });
    else gesture.click?.();
  }

  cancel() {
    this.gesture = null;
    this.stage.dragged.clear();
    this.stage.point(null);
  }

  panning() {
    const { x, y } = this.viewport;
    return { move: (from, to, [dx, dy]) => this.viewport.moveTo(x + dx, y + dy) };
  }

  drawing() {
    const { photo } = this.sheet;
    return {
      move: (from, to) => {
        const [x1, y1, x2, y2] = between(from, to);
        const onPhoto = x2 > 0 && y2 > 0 && x1 < photo.width && y1 < photo.height;
        this.stage.outline = onPhoto ? inside([x1, y1, x2, y2], photo) : null;
      },
      end: ({ outline }) => outline && this.editor.drawn(outline),
    };
  }

  reshaping(rows, reshape) {
    return {
      move: (from, to) =>
        reshape([to[0] - from[0], to[1] - from[1]]).forEach((box, index) => this.stage.dragged.set(rows[index].key, box)),
      end: ({ dragged }) => {
        this.sheet.place(rows, dragged);
        this.sheet.select(rows);
      },
    };
  }

  moving(entry) {
    const rows = (entry.selected ? this.sheet.chosen : [entry]).map(({ row }) => row).filter((row) => row.box);
    return this.reshaping(rows, (step) => shifted(rows.map((row) => row.box), step, this.sheet.photo));
  }

  resizing(row, handle) {
    return this.reshaping([row], (step) => [stretched(row.box, handle, step, this.sheet.photo)]);
  }

  /** Shift+drag selects the boxes whose centres it covers; Shift+click adds or drops one. */
  sweeping(entry) {
    const select = (wanted) => this.sheet.select(this.sheet.entries.filter(wanted).map(({ row }) => row));
    return {
      move: (from, to) => (this.stage.outline = between(from, to)),
      end: ({ outline }) => select(({ row }) => row.box && contains(outline, centre(row.box))),
      click: () => select(({ row, selected }) => selected !== (row === entry?.row)),
    };
  }
}
