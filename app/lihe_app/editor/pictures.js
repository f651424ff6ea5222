// Display copies of photos, fetched and decoded before they are needed.

import { photoUrl } from "./api.js";
import { h } from "./dom.js";

const KEPT = 8;

/** A cache of `{image, ready}`. `ready` resolves to null, or to the reason that the photo cannot be shown. */
export function pictureCache() {
  const cache = new Map();
  return (photo, size = "large") => {
    const url = photoUrl(photo, size);
    const picture = cache.get(url) ?? load(url, photo.name, () => cache.delete(url));
    cache.delete(url);
    cache.set(url, picture);
    if (cache.size > KEPT) cache.delete(cache.keys().next().value);
    return picture;
  };
}

function load(url, alt, failed) {
  const image = h("img", { src: url, alt, draggable: "false", decoding: "sync" });
  const ready = new Promise((resolve) => {
    // Decoding ahead is only a head start: a browser that is short of memory may decline it.
    image.onload = () => (image.decode().catch(() => {}), resolve(null));
    image.onerror = () => (failed(), resolve(cause(url)));
  });
  return { image, ready };
}

const cause = (url) =>
  fetch(url)
    .then((response) => response.json())
    .then(
      (answer) => answer.detail,
      () => "The photo did not load.",
    );

/** A square close-up of one box. */
export function crop({ image, ready }, photo, [x1, y1, x2, y2], side = 112) {
  const canvas = h("canvas", { width: side, height: side });
  ready.then((fault) => {
    if (fault) return;
    const shrink = image.naturalWidth / photo.width;
    const zoom = side / Math.max(x2 - x1, y2 - y1);
    const [width, height] = [(x2 - x1) * zoom, (y2 - y1) * zoom];
    const source = [x1, y1, x2 - x1, y2 - y1].map((length) => length * shrink);
    canvas.getContext("2d").drawImage(image, ...source, (side - width) / 2, (side - height) / 2, width, height);
  });
  return canvas;
}
