// A box is [x1, y1, x2, y2] in pixels of the upright photo.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const area = ([x1, y1, x2, y2]) => Math.max(x2 - x1, 0) * Math.max(y2 - y1, 0);
export const contains = ([x1, y1, x2, y2], [x, y], slack = 0) =>
  x >= x1 - slack && x <= x2 + slack && y >= y1 - slack && y <= y2 + slack;
export const centre = ([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];
export const between = ([ax, ay], [bx, by]) => [Math.min(ax, bx), Math.min(ay, by), Math.max(ax, bx), Math.max(ay, by)];

export function iou(a, b) {
  const shared = area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);
  return shared / (area(a) + area(b) - shared);
}

function span(from, to, length) {
  const [low, high] = [from, to].map((at) => Math.round(100 * clamp(at, 0, length)) / 100).sort((a, b) => a - b);
  const start = Math.min(low, length - 1);
  return [start, Math.max(high, start + 1)];
}

/** The box with its corners in order, inside the photo and at least a pixel each way. */
export function inside([x1, y1, x2, y2], photo) {
  const [[left, right], [top, bottom]] = [span(x1, x2, photo.width), span(y1, y2, photo.height)];
  return [left, top, right, bottom];
}

/** The boxes moved together, as far as the photo's edges allow. */
export function shifted(boxes, [dx, dy], photo) {
  for (const [x1, y1, x2, y2] of boxes) {
    dx = clamp(dx, -x1, photo.width - x2);
    dy = clamp(dy, -y1, photo.height - y2);
  }
  return boxes.map(([x1, y1, x2, y2]) => inside([x1 + dx, y1 + dy, x2 + dx, y2 + dy], photo));
}

/** The box with the edges of one handle, such as "nw" or "e", moved. */
export function stretched(box, handle, [dx, dy], photo) {
  const moves = { w: dx, n: dy, e: dx, s: dy };
  return inside([..."wnes"].map((edge, index) => box[index] + (handle.includes(edge) ? moves[edge] : 0)), photo);
}
