// A photo with the truth and the predictions drawn together. They differ in line as well as in colour.

const LAYERS = { rival: "Before", truth: "Truth", prediction: "Prediction" };

function outline(kind, [x1, y1, x2, y2]) {
  const place = { x: x1, y: y1, width: x2 - x1, height: y2 - y1 };
  return svg(`g.box.${kind}`, {}, svg("rect.halo", place), svg("rect", place));
}

function frameOf(card) {
  if (card.size) return card.size;
  const boxes = Object.keys(LAYERS).flatMap((layer) => card[layer]?.boxes ?? []);
  return [2, 3].map((side) => 1.05 * boxes.reduce((furthest, box) => Math.max(furthest, box[side]), 100));
}

function picture(card, url) {
  const [width, height] = frameOf(card);
  return svg(
    "svg.picture",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": card.image },
    svg("rect.blank", { width, height }),
    url && svg("image", { href: url, width, height, preserveAspectRatio: "none" }),
    Object.keys(LAYERS).map((layer) => (card[layer]?.boxes ?? []).map((box) => outline(layer, box))),
  );
}

const swatch = (kind, text) => h("span.legend", {}, h(`i.${kind}`), text);

const legend = (overview) =>
  ["truth", "prediction", ...(overview.rival ? ["rival"] : [])].map((layer) => swatch(layer, LAYERS[layer]));

function iou(a, b) {
  const side = (axis) => Math.max(0, Math.min(a[axis + 2], b[axis + 2]) - Math.max(a[axis], b[axis]));
  const area = (box) => (box[2] - box[0]) * (box[3] - box[1]);
  const shared = side(0) * side(1);
  return shared / (area(a) + area(b) - shared || 1);
}
