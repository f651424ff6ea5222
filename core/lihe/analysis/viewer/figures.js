// Small plots: a bar with its interval, calibration, and the Poincaré disc.

function bar(estimate, full = 100) {
  const share = (value) => `${(100 * value) / full}%`;
  const { value, low, high } = estimate;
  return h(
    "span.bar",
    { title: `95% interval: ${span(estimate)}` },
    h("i.fill", { style: `width: ${share(value)}` }),
    low !== null && h("i.whisker", { style: `left: ${share(low)}; width: ${share(high - low)}` }),
  );
}

function calibrationPlot(view, bins) {
  const x = (value) => 40 + 3.1 * value;
  const y = (value) => 210 - 2 * value;
  const most = Math.max(...bins.map((bin) => bin.rows));
  const grid = [0, 25, 50, 75, 100].map((tick) => [
    svg("line.grid", { x1: x(0), x2: x(100), y1: y(tick), y2: y(tick) }),
    svg("text", { x: x(0) - 8, y: y(tick) + 4, "text-anchor": "end" }, tick),
    svg("text", { x: x(tick), y: y(0) + 17, "text-anchor": "middle" }, tick),
  ]);
  const points = bins.map(({ name, rows, confidence, pr }) => {
    const title = `Confidence ${name}: ${plural(rows, "row")}, Pr ${tenths(pr.value)} (${span(pr)})`;
    const cx = x(confidence);
    return svg(
      "a",
      { ...view.target(galleryOf([["confidence", name]])), "aria-label": title },
      svg("title", {}, title),
      pr.low !== null && svg("line.range", { x1: cx, x2: cx, y1: y(pr.low), y2: y(pr.high) }),
      svg("circle.point", { cx, cy: y(pr.value), r: 3.5 + 5 * Math.sqrt(rows / most) }),
    );
  });
  return svg(
    "svg.plot",
    { viewBox: "0 0 370 248", "aria-label": "Pr against confidence" },
    grid,
    svg("line.ideal", { x1: x(0), y1: y(0), x2: x(100), y2: y(100) }),
    svg("text", { x: x(50), y: 245, "text-anchor": "middle" }, "confidence, %"),
    svg("text", { transform: `translate(10 ${y(50)}) rotate(-90)`, "text-anchor": "middle" }, "Pr"),
    points,
  );
}

/** The Möbius map z -> (z + a) / (1 + conj(a) z), which takes the centre to `a` and keeps every distance. */
function shift([ax, ay], [x, y]) {
  const [re, im] = [1 + ax * x + ay * y, ax * y - ay * x];
  const size = re * re + im * im;
  return [((x + ax) * re + (y + ay) * im) / size, ((y + ay) * re - (x + ax) * im) / size];
}

const seenFrom = ([x, y], point) => shift([-x, -y], point);

/** Points along the shortest path between two points of the disc. Paths through the centre are straight. */
function geodesic(from, to) {
  const [x, y] = seenFrom(from, to);
  return Array.from({ length: 25 }, (_, step) => shift(from, [(x * step) / 24, (y * step) / 24]));
}

/** `regions` are the shown phrase's ranked candidates, each with `leads` and `fits`. `centre` is the point in the middle. */
function discPlot(phrases, shown, regions, { centre, recentre, highlight }) {
  const at = (point) => seenFrom(centre, point).map((value, axis) => (axis ? -100 : 100) * value);
  const line = (kind, points) => svg(`polyline.${kind}`, { points: points.map(at).join(" ") });
  const placed = (point) => ({ transform: `translate(${at(point)})`, onclick: () => recentre(point) });
  const paths = regions.filter((region) => region.leads && region.point).map((region) => line("path", geodesic(shown.point, region.point)));
  const dots = regions.map(
    (region, rank) =>
      region.point &&
      svg(
        `g.region${region.fits ? ".fits" : ""}${region.leads ? ".leads" : ""}`,
        { ...placed(region.point), onpointerenter: () => highlight(region), onpointerleave: () => highlight(null) },
        svg("title", {}, `${rank + 1}. ${region.label ?? "region"}`),
        svg("circle", { r: 5.5 }),
        svg("text", { y: 2.4 }, rank + 1),
      ),
  );
  const words = phrases.map((phrase) => {
    if (!phrase.point) return null;
    const [x] = at(phrase.point);
    // The words lean towards the middle, to stay inside the picture.
    const leaning = { y: -9, style: `text-anchor: ${x > 50 ? "end" : x < -50 ? "start" : "middle"}` };
    return svg(
      phrase === shown ? "g.word.shown" : "g.word",
      placed(phrase.point),
      svg("title", {}, phrase.text),
      svg("path", { d: "M0 -6l6 6l-6 6l-6 -6z" }),
      svg("text", leaning, phrase.text.length > 22 ? `${phrase.text.slice(0, 21)}…` : phrase.text),
    );
  });
  const rings = [1, 2, 3, 4].map((distance) => {
    const around = (_, step) => [Math.cos, Math.sin].map((wave) => Math.tanh(distance / 2) * wave((step * Math.PI) / 180));
    return line("grid", Array.from({ length: 361 }, around));
  });
  const origin = svg("g.origin", placed([0, 0]), svg("title", {}, "The origin"), svg("circle", { r: 6 }), svg("path", { d: "M-3 0h6M0 -3v6" }));
  const attributes = { viewBox: "-108 -118 216 226", role: "img", "aria-label": "Poincaré disc" };
  return svg("svg.disc", attributes, svg("circle.rim", { r: 100 }), rings, paths, origin, dots.reverse(), words);
}
