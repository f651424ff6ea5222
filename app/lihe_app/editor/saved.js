// The Saved tab: browse, search, reopen and delete items.

import { photoUrl, post } from "./api.js";
import { drawIcons, h, icon, iconButton, parts, svg, tally, whenShown } from "./dom.js";
import { Filters } from "./filters.js";
import { COLOURS } from "./item.js";
import { attempt } from "./notices.js";
import { standing } from "./panel.js";
import { deleteItem } from "./saving.js";

export const mount = (root) => new Shelf(root);

class Shelf {
  offset = 0;
  turn = 0;

  constructor(root) {
    this.parts = parts(root);
    drawIcons(root);
    this.filters = new Filters(this.parts.filters, () => this.open(0));
    this.parts.newer.addEventListener("click", () => this.open(this.offset - this.page));
    this.parts.older.addEventListener("click", () => this.open(this.offset + this.page));
    whenShown(root, () => attempt(() => Promise.all([this.filters.refresh(), this.open(this.offset)])));
  }

  open(offset) {
    return attempt(async () => {
      const turn = (this.turn += 1);
      const found = await post("search", { chosen: this.filters.chosen, offset: Math.max(offset, 0) });
      if (turn !== this.turn) return;
      if (!found.items.length && offset > 0) return this.open(offset - found.page);
      Object.assign(this, { offset: Math.max(offset, 0), page: found.page });
      this.draw(found);
    });
  }

  draw({ items, more, ...total }) {
    const { cards, range, newer, older, empty } = this.parts;
    cards.replaceChildren(...items.map((view) => this.card(view)));
    cards.scrollTop = 0;
    const last = this.offset + items.length;
    range.textContent = items.length ? `${this.offset + 1}–${last} of ${tally({ ...total, count: Math.max(total.count, last) })}` : "";
    newer.disabled = !this.offset;
    older.disabled = !more;
    [cards.hidden, empty.hidden] = [!items.length, items.length > 0];
    const fresh = !this.filters.narrowed && this.filters.fields.status.value === "reviewed";
    const [headline, detail] = fresh ? ["Nothing is saved yet", "Answers that you save with Enter are kept here."] : ["No item fits these filters", ""];
    empty.replaceChildren(icon("search"), h("strong", {}, headline), h("p", {}, detail));
  }

  card(view) {
    const { photo, review, prediction } = view;
    const boxes = review?.boxes ?? prediction?.boxes?.map((box) => ({ box }));
    const phrases = [...new Set(boxes?.map(({ phrase }) => phrase))];
    const outline = ({ phrase, box: [x1, y1, x2, y2] }) =>
      svg("rect", { x: x1, y: y1, width: x2 - x1, height: y2 - y1, style: `--colour: var(--box-${phrases.indexOf(phrase) % COLOURS})` });
    const picture = svg(
      "svg",
      { viewBox: `0 0 ${photo.width} ${photo.height}`, "aria-hidden": "true" },
      svg("image", { href: photoUrl(photo, "small"), width: photo.width, height: photo.height, preserveAspectRatio: "none" }),
      boxes?.map(outline) ?? [],
    );
    const [words, tone] = standing(view);
    const chips = [
      boxes?.length === 0 && h("span", { class: "chip" }, "Nothing matches"),
      this.filters.fields.status.value !== "reviewed" && h("span", { class: `chip ${tone}` }, words),
      view.flagged && h("span", { class: "chip warn" }, "Flagged"),
    ];
    const title = [view.expression, photo.name, review && `By ${review.reviewer}`].filter(Boolean).join("\n");
    const link = h("a", { href: `#item=${view.id}`, title }, picture, h("span", { class: "chips" }, chips), h("bdi", {}, view.expression));
    const bin = iconButton("bin", "Delete", () => attempt(async () => (await deleteItem(view)) && this.open(this.offset)));
    return h("li", {}, link, bin);
  }
}
