// The column of photos in the Label tab, newest first. More are fetched as it is scrolled.

import { get, photoUrl } from "./api.js";
import { h, icon, iconButton, keyedList } from "./dom.js";
import { attempt } from "./notices.js";

export class Strip {
  photos = [];
  fetched = 0;
  more = true;

  constructor(element, { open, start, remove }) {
    const list = h("ol");
    this.home = h("button", { class: "home", title: "Add photos, or try an example", "aria-label": "Examples", onclick: start }, icon("plus"));
    this.end = h("div", { class: "end" });
    this.element = element;
    element.append(this.home, list, this.end);
    this.list = keyedList(list, ({ digest }) => digest, (photo) => this.thumbnail(photo, open, remove));
    new IntersectionObserver(([seen]) => seen.isIntersecting && attempt(() => this.extend()), { root: element, rootMargin: "300px" }).observe(this.end);
  }

  thumbnail(photo, open, remove) {
    const image = h("img", { src: photoUrl(photo, "small"), alt: "", loading: "lazy", draggable: "false" });
    const tick = h("span", { class: "tick", title: "Has a saved answer" }, icon("done"));
    const button = h("button", { class: "thumbnail", title: photo.name, "aria-label": photo.name, onclick: () => open(photo) }, image, tick);
    const element = h("li", {}, button, iconButton("close", "Delete this photo", () => remove(photo)));
    const update = ({ digest, saved }) => {
      tick.hidden = !saved;
      button.setAttribute("aria-current", digest === this.current);
    };
    return { element, update };
  }

  /** Start again from the newest, as another tab or person may have added or deleted some. */
  async refresh() {
    const { photos, more } = await get("photos");
    const current = this.photos[this.place];
    Object.assign(this, { photos, more, fetched: photos.length });
    if (current) this.mark(current);
    else this.draw();
  }

  async extend() {
    if (!this.more || !this.fetched) return;
    const offset = this.fetched;
    const { photos, more } = await get(`photos?offset=${offset}`);
    if (offset !== this.fetched) return;
    Object.assign(this, { more, fetched: offset + photos.length });
    this.photos.push(...photos.filter((photo) => this.indexOf(photo.digest) < 0));
    this.draw();
  }

  indexOf(digest) {
    return this.photos.findIndex((photo) => photo.digest === digest);
  }

  get place() {
    return this.indexOf(this.current);
  }

  neighbour(step) {
    return this.place < 0 ? undefined : this.photos[this.place + step];
  }

  /** The photo to label next. A batch runs down the column as it is added, but up it once that is fetched again. */
  unlabelled() {
    return [this.neighbour(1), this.neighbour(-1)].find((photo) => photo && !photo.saved);
  }

  /** Put a photo at the top, or after another, so that a batch keeps its order. */
  insert(photo, after) {
    if (photo.digest === after?.digest) return;
    this.photos = this.photos.filter(({ digest }) => digest !== photo.digest);
    this.photos.splice(this.indexOf(after?.digest) + 1, 0, photo);
    this.draw();
  }

  drop(photo) {
    this.photos = this.photos.filter(({ digest }) => digest !== photo.digest);
    this.fetched = Math.max(this.fetched - 1, 1);
    this.draw();
  }

  /** Show which photo is open, if any. */
  mark(photo) {
    this.current = photo?.digest;
    if (photo && this.place < 0) this.photos.unshift(photo);
    this.draw();
    this.element.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }

  draw() {
    this.element.hidden = !this.photos.length;
    this.list(this.photos);
  }
}
