// The photo with its boxes, ghosts and handles. They are drawn in screen pixels, so they keep their size at any zoom.

import { h, icon, scored, svg } from "./dom.js";
import { area, clamp, iou } from "./geometry.js";
import { pictureCache } from "./pictures.js";
import { Viewport } from "./viewport.js";

const HANDLES = ["n", "e", "s", "w", "nw", "ne", "se", "sw"];
const TAG = { height: 22, letter: 7, widest: 220, ghost: 84 };
const NAMED_BOXES = 6; // past this many, tags show only numbers
const LONG_SHOT = 0.02; // a ghost that scores less is drawn faint, so that a sure answer stands out
const tint = (colour) => `--colour: var(--box-${colour})`;
const rect = ([x1, y1, x2, y2], attributes) => svg("rect", { x: x1, y: y1, width: x2 - x1, height: y2 - y1, ...attributes });

export class Stage {
  pictures = pictureCache();
  dragged = new Map(); // row key -> its box so far, during a gesture
  outline = null; // a box being drawn, a selection being swept, or a candidate being pointed at
  ghosts = [];

  constructor(element) {
    this.element = element;
    this.frame = h("div", { class: "frame" });
    this.shapes = svg("svg", { class: "shapes", "aria-hidden": "true" });
    this.tags = h("div", { class: "tags", "aria-hidden": "true" });
    element.append(this.frame, this.shapes, this.tags);
    this.viewport = new Viewport(element, () => this.draw());
  }

  show(sheet) {
    const same = sheet?.photo.digest === this.sheet?.photo.digest && !this.fault;
    Object.assign(this, { sheet, outline: null });
    this.dragged.clear();
    if (same || !sheet) return this.draw();
    const picture = (this.picture = this.pictures(sheet.photo));
    Object.assign(this, { sharp: null, fault: null });
    this.frame.replaceChildren(picture.image);
    picture.ready.then((fault) => {
      if (!fault || picture !== this.picture) return;
      this.fault = fault;
      this.frame.replaceChildren(h("p", { class: "fault", role: "alert" }, fault));
    });
    this.viewport.fit(sheet.photo);
  }

  /** Whether the person can see the photo. */
  get painted() {
    return this.picture.image.complete && this.picture.image.naturalWidth > 0;
  }

  draw() {
    this.room = [this.element.clientWidth, this.element.clientHeight]; // read first, as reading it after a change lays the page out again
    this.frame.hidden = !this.sheet;
    this.shapes.replaceChildren();
    this.tags.replaceChildren();
    if (!this.sheet) return;
    this.placePhoto();
    const entries = this.sheet.entries.filter(({ row }) => row.box);
    this.taken = []; // by tags
    for (const entry of entries.sort((a, b) => area(b.row.box) - area(a.row.box))) this.drawBox(entry, entries.length);
    this.drawGhosts();
    if (this.sheet.open.length && this.sheet.open.every((item) => item.none)) this.tags.append(h("div", { class: "verdict" }, icon("none"), "Nothing matches"));
    if (this.sheet.current?.row.box) this.drawHandles(this.sheet.current);
    if (this.outline) this.shapes.append(rect(this.viewport.toScreen(this.outline), { class: "outline" }));
  }

  placePhoto() {
    const { photo } = this.sheet;
    const [x1, y1, x2, y2] = this.viewport.toScreen([0, 0, photo.width, photo.height]);
    this.frame.style = `transform: translate(${x1}px, ${y1}px); width: ${x2 - x1}px; height: ${y2 - y1}px`;
    const have = this.picture.image.naturalWidth;
    if (this.sharp || !have || have >= photo.width || (x2 - x1) * devicePixelRatio <= have) return;
    const sharp = (this.sharp = this.pictures(photo, "full"));
    sharp.ready.then((fault) => !fault && sharp === this.sharp && this.frame.replaceChildren(sharp.image));
  }

  onScreen(row) {
    return this.viewport.toScreen(this.dragged.get(row.key) ?? row.box);
  }

  drawBox({ row, number, colour, selected }, among) {
    const box = this.onScreen(row);
    const common = { "data-key": row.key, style: tint(colour) };
    this.shapes.append(
      svg("g", { ...common, class: selected ? "box selected" : "box" }, rect(box, { class: "halo" }), rect(box, { class: "line" })),
    );
    const named = among <= NAMED_BOXES || row === this.sheet.current?.row;
    const width = Math.min(TAG.letter * (number.length + (named ? row.phrase.length : 0) + 3), TAG.widest);
    // The stage would cut a tag off at its right edge. One whose box is out of view goes with it.
    const start = box[0] < this.room[0] ? Math.min(box[0] - 1, this.room[0] - width) : box[0];
    const corner = [start, box[1] >= TAG.height ? box[1] - TAG.height + 2 : box[1]];
    const [left, top] = among <= NAMED_BOXES ? this.freeSpot(corner, width) : corner;
    const words = [h("b", {}, number), named && h("bdi", {}, row.phrase)];
    this.tags.append(h("div", { ...common, class: "tag", style: `${tint(colour)}; left: ${left}px; top: ${top}px` }, words));
  }

  /** The selected row's runners-up. With no box yet, the best suggestions. */
  drawGhosts() {
    const { current, active } = this.sheet;
    this.ghosts = current?.item.ghosts(current.row) ?? (active && !active.none && !active.boxes.length ? active.suggestions().slice(0, 3) : []);
    if (this.dragged.size) return;
    this.ghosts.forEach((ghost, index) => {
      const box = this.viewport.toScreen(ghost.box);
      const common = { "data-ghost": index, "data-faint": ghost.score !== null && ghost.score < LONG_SHOT, style: current ? tint(current.colour) : "--colour: #fff" };
      const lines = ["halo", "line", "reach"].map((kind) => rect(box, { class: kind }));
      this.shapes.prepend(svg("g", { ...common, class: "ghost" }, lines));
      const corner = [clamp(box[0] + 8, 0, this.room[0] - TAG.ghost), clamp(box[3] + 6, 0, this.room[1] - TAG.height - 2)];
      const [left, top] = this.freeSpot(corner, TAG.ghost);
      const swaps = Boolean(current?.row.box);
      const score = scored(ghost.score);
      const main = h("span", { title: swaps ? "Use this box instead" : "Use this box" }, icon(swaps ? "swap" : "plus"), score);
      const also = swaps && h("span", { "data-also": true, title: "Add this box as well" }, icon("plus"));
      this.tags.append(h("div", { ...common, class: "ghost-tag", style: `${common.style}; left: ${left}px; top: ${top}px` }, main, also));
    });
  }

  /** The nearest place above or below this one that no other tag has taken. */
  freeSpot([left, top], width) {
    const spot = () => [left, top, left + width, top + TAG.height];
    const step = (TAG.height + 1) * (top > this.room[1] - 4 * TAG.height ? -1 : 1);
    while (this.taken.some((other) => iou(other, spot()) > 0)) top += step;
    this.taken.push(spot());
    return [left, top];
  }

  drawHandles({ row, colour }) {
    const [x1, y1, x2, y2] = this.onScreen(row);
    for (const handle of HANDLES) {
      const x = handle.includes("w") ? x1 : handle.includes("e") ? x2 : (x1 + x2) / 2;
      const y = handle.includes("n") ? y1 : handle.includes("s") ? y2 : (y1 + y2) / 2;
      const style = `${tint(colour)}; cursor: ${handle}-resize`;
      this.shapes.append(rect([x - 4.5, y - 4.5, x + 4.5, y + 4.5], { class: "handle", "data-handle": handle, rx: 2, style }));
    }
  }

  point(box) {
    this.outline = box;
    this.draw();
  }
}
