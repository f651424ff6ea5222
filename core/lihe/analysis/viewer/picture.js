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

/** A button that moves between the whole picture and the part that has boxes. */
function zoomButton(card, photo) {
  const boxes = Object.keys(LAYERS).flatMap((layer) => card[layer]?.boxes ?? []);
  const frame = frameOf(card);
  const [lows, highs] = [[0, 1], [2, 3]].map((sides, end) =>
    sides.map((side) => boxes.map((box) => box[side]).reduce((a, b) => (end ? Math.max(a, b) : Math.min(a, b)), end ? 0 : Infinity)),
  );
  const share = Math.max(0.1, ...frame.map((side, axis) => (1.3 * (highs[axis] - lows[axis])) / side));
  if (!boxes.length || share > 0.9) return null;
  const corner = frame.map((side, axis) => Math.max(0, Math.min((lows[axis] + highs[axis] - share * side) / 2, (1 - share) * side)));
  const zoom = ({ target }) => {
    const zoomed = target.ariaPressed !== "true";
    target.ariaPressed = zoomed;
    photo.setAttribute("viewBox", (zoomed ? [...corner, ...frame.map((side) => share * side)] : [0, 0, ...frame]).join(" "));
  };
  return h("button", { onclick: zoom, "aria-pressed": "false" }, "Zoom to the boxes");
}

/** A layer's key, which hides and shows it in every picture. */
function swatch({ element }, layer, text) {
  const hidden = `without-${layer}`;
  const toggle = (event) => (event.currentTarget.ariaPressed = !element.classList.toggle(hidden));
  const attributes = { onclick: toggle, title: "Hide or show these boxes", "aria-pressed": String(!element.classList.contains(hidden)) };
  return h("button.legend", attributes, h(`i.${layer}`), text);
}

const legend = (view) =>
  ["truth", "prediction", ...(view.overview.rival ? ["rival"] : [])].map((layer) => swatch(view, layer, LAYERS[layer]));

function iou(a, b) {
  const side = (axis) => Math.max(0, Math.min(a[axis + 2], b[axis + 2]) - Math.max(a[axis], b[axis]));
  const area = (box) => (box[2] - box[0]) * (box[3] - box[1]);
  const shared = side(0) * side(1);
  return shared / (area(a) + area(b) - shared || 1);
}
