// What the editor has open: a photo, some of its items, the selection and the undo history.

import * as drafts from "./drafts.js";
import { shifted, stretched } from "./geometry.js";
import { COLOURS, Item } from "./item.js";

export class Sheet extends EventTarget {
  selected = new Set();
  past = [];
  future = [];

  /** With `together`, every item's boxes are on the photo at once; otherwise only the active item's. */
  constructor({ photo, items }, { together = false, picked = "direct" } = {}) {
    super();
    Object.assign(this, { photo, picked, items: [], together: together && items.length > 1 });
    for (const view of items) this.include(view);
    this.activate(this.items[0]);
  }

  /** The sheet's item for this view, added if it is new. */
  include(view) {
    let item = this.items.find(({ id }) => id === view.id);
    if (!item) this.items.push((item = new Item(view)));
    else if (!item.edited) item.reset(view);
    else item.view = view;
    if (!item.edited) drafts.restore(item);
    return item;
  }

  /** Take in the photo's items as the server has them now. Unsaved edits stay. */
  catchUp(views) {
    const known = (view) => this.items.some((item) => item.id === view.id && JSON.stringify(item.view) === JSON.stringify(view));
    const [active, news] = [this.active, views.filter((view) => !known(view)).map((view) => this.include(view))];
    this.items = this.items.filter((item) => item.edited || item.busy || views.some(({ id }) => id === item.id));
    if (!this.items.includes(active)) this.activate(this.items.at(-1));
    else if (news.includes(active)) this.activate(active);
  }

  exclude(item) {
    this.items = this.items.filter((other) => other !== item);
    this.activate(item === this.active ? this.items.at(-1) : this.active);
  }

  /** Work on this item. Its first row is selected, so that its runners-up are one click away. */
  activate(item) {
    this.active = item;
    if (!this.together) [this.past, this.future] = [[], []];
    this.select(item?.shown.slice(0, 1) ?? []);
  }

  get open() {
    return this.together ? this.items : this.active ? [this.active] : [];
  }

  /** Every row on screen, with its item and the number and colour that it shares with its box. */
  get entries() {
    return this.open.flatMap((item, place) =>
      item.shown.map((row, index) => {
        const shared = item.shown.length > 1 ? `${place + 1}.${index + 1}` : `${place + 1}`;
        const [number, colour] = this.together ? [shared, place % COLOURS] : [`${index + 1}`, row.colour];
        return { item, row, number, colour, selected: this.selected.has(row.key) };
      }),
    );
  }

  get chosen() {
    return this.entries.filter((entry) => entry.selected);
  }

  /** The selected row, if there is just one. */
  get current() {
    const { chosen } = this;
    return chosen.length === 1 ? chosen[0] : undefined;
  }

  select(rows) {
    this.selected = new Set(rows.map((row) => row.key));
    this.active = this.chosen[0]?.item ?? this.active;
    this.changed();
  }

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  snapshot() {
    return JSON.stringify(this.open.map(({ rows, none }) => ({ rows, none })));
  }

  /** Make one undoable change, or with `amend` extend the last. `change` may return the rows to select. */
  edit(change, { amend = false } = {}) {
    const before = this.snapshot();
    const rows = change();
    if (this.snapshot() !== before) {
      if (!amend || !this.past.length) this.past.push(before);
      this.future = [];
    }
    this.open.forEach(drafts.keep);
    if (Array.isArray(rows)) this.select(rows);
    else this.changed();
  }

  travel(from, to) {
    if (!from.length) return;
    to.push(this.snapshot());
    JSON.parse(from.pop()).forEach((state, index) => drafts.keep(Object.assign(this.open[index], state)));
    this.changed();
  }

  undo() {
    this.travel(this.past, this.future);
  }

  redo() {
    this.travel(this.future, this.past);
  }

  discard() {
    this.edit(() => this.open.forEach((item) => item.reset(item.view)));
  }

  add(candidate) {
    this.edit(() => [this.active.add(candidate, this.current?.row)]);
  }

  swap({ item, row }, ghost, options) {
    this.edit(() => (item.swap(row, ghost, options), [row]));
  }

  place(rows, boxes, options) {
    this.edit(() => rows.forEach((row, index) => Object.assign(row, { box: boxes[index], score: null })), options);
  }

  /** Move the selected boxes, or with `resize` only their right and bottom edges. */
  nudge(step, { resize, amend }) {
    const rows = this.chosen.map(({ row }) => row).filter((row) => row.box);
    const boxes = rows.map((row) => row.box);
    const next = resize ? boxes.map((box) => stretched(box, "se", step, this.photo)) : shifted(boxes, step, this.photo);
    this.place(rows, next, { amend });
  }

  remove(entries) {
    this.edit(() => {
      for (const { item, row } of entries) item.rows = item.rows.filter((other) => other !== row);
    });
  }

  toggleNone(item = this.active) {
    this.edit(() => ((item.none = !item.none), item.shown.slice(0, 1)));
  }

  /** Hand the selected boxes to another expression. One that is left with no box has no target. */
  give(receiver) {
    const given = this.chosen.filter(({ item, row }) => item !== receiver && row.box);
    if (!given.length) return this.activate(receiver);
    this.edit(() =>
      given.map(({ item, row }) => {
        item.rows = item.rows.filter((other) => other !== row);
        item.none = item.rows.length === 0;
        return receiver.add({ box: row.box });
      }),
    );
  }
}
