// Where the photo lies on the screen: fitting, zooming and panning.

import { clamp } from "./geometry.js";

const MARGIN = 14;
const CLOSEST = 32; // screen pixels for one of the photo's

export class Viewport {
  scale = 1;
  x = 0;
  y = 0;
  fitted = true;

  constructor(element, moved) {
    Object.assign(this, { element, moved });
    new ResizeObserver(() => this.photo && this.fitted && this.fit()).observe(element);
  }

  get fitScale() {
    const room = [this.element.clientWidth, this.element.clientHeight].map((side) => Math.max(side - 2 * MARGIN, 1));
    return Math.min(room[0] / this.photo.width, room[1] / this.photo.height);
  }

  fit(photo = this.photo) {
    this.photo = photo;
    this.scale = this.fitScale;
    this.x = (this.element.clientWidth - photo.width * this.scale) / 2;
    this.y = (this.element.clientHeight - photo.height * this.scale) / 2;
    this.fitted = true;
    this.moved();
  }

  /** Zoom so that the screen point `at` stays on the same spot of the photo. */
  zoom(factor, at = [this.element.clientWidth / 2, this.element.clientHeight / 2]) {
    const [x, y] = this.toPhoto(at);
    this.scale = clamp(this.scale * factor, this.fitScale / 2, Math.max(CLOSEST, this.fitScale));
    this.moveTo(at[0] - x * this.scale, at[1] - y * this.scale);
  }

  moveTo(x, y) {
    // Some of the photo always stays in sight.
    this.x = clamp(x, 4 * MARGIN - this.photo.width * this.scale, this.element.clientWidth - 4 * MARGIN);
    this.y = clamp(y, 4 * MARGIN - this.photo.height * this.scale, this.element.clientHeight - 4 * MARGIN);
    this.fitted = false;
    this.moved();
  }

  pointer(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  toPhoto([x, y]) {
    return [(x - this.x) / this.scale, (y - this.y) / this.scale];
  }

  toScreen(box) {
    return box.map((at, index) => at * this.scale + (index % 2 ? this.y : this.x));
  }
}
