// The pages of figures. Each number links to the cases that it counts.

const galleryOf = (filters, order = "") => ({ page: "cases", filters, order, words: "", sheet: 0, open: null });
const WRONG = ["pr", "wrong"];
const either = (metric) => [metric, "right", "wrong"];

function summaryPage(view) {
  const { part } = view;
  return [
    h("div.scores", {}, part.scores.map((score) => scoreCard(view, score))),
    h("div.columns", {}, causesPanel(view), gainsPanel(view), countsPanel(view), calibrationPanel(view)),
  ];
}

function scoreCard(view, { metric, rows, misses, estimate, floor }) {
  const title = view.overview.metrics[metric];
  const meaning = h("small", {}, view.overview.meanings[title]);
  if (!estimate) return panel(title, meaning, h("p.figure.muted", {}, "n/a"), hint("No row counts towards it."));
  const all = either(metric);
  return panel(
    title,
    meaning,
    h(
      "p",
      {},
      h("span.figure", {}, view.cases([[metric, "right"]], tenths(estimate.value))),
      h("span.muted", { title: "95% interval, resampled by photo" }, view.cases([all], estimate.low === null ? "no interval yet" : span(estimate))),
    ),
    hint(
      view.cases([[metric, "wrong"]], whole(misses)),
      " wrong of ",
      view.cases([all], whole(rows)),
      " · always nothing: ",
      view.cases([all, ["targets", "none"]], tenths(floor)),
    ),
  );
}

function shareRows(view, facet, shares, meaningOf, format) {
  const full = Math.max(1, ...shares.map(({ estimate }) => estimate.high ?? estimate.value));
  return shares.map(({ name, rows, estimate }) => {
    const link = (text) => view.cases([[facet, name]], text);
    const title = [link(view.index.name(facet, name)), h("small", {}, meaningOf(name))];
    return [title, link(whole(rows)), link(format(estimate.value)), rows ? bar(estimate, full) : ""];
  });
}

function causesPanel(view) {
  const { overview, part } = view;
  const [pr] = part.scores;
  if (!pr.misses) return panel("Why it misses", hint("There are no misses."));
  const rows = shareRows(view, "cause", part.causes, (name) => overview.causes[name][1], tenths);
  const total = [whole(pr.misses), tenths(100 - pr.estimate.value)].map((text) => view.cases([WRONG], text));
  return panel(
    "Why it misses",
    table(["Cause", "Misses", "Pr lost", ""], [...rows, [h("b", {}, "All misses"), ...total, ""]]),
    !overview.traced && hint("These predictions have no traces, so fewer causes can be told apart."),
  );
}

function gainsPanel(view) {
  const { overview, part } = view;
  const rows = shareRows(view, "mended", part.gains, (name) => overview.stages[name].meaning, signed);
  return panel(
    "What mending a stage would win",
    table(["With the truth in the place of", "Mended", "Pr won", ""], rows),
    hint("One miss can be mended in several ways, so these do not add up."),
    overview.phrases_untried && hint(`The truth has phrases. ${view.source.phrasesHint} to see what they would win.`),
  );
}

function countsPanel(view) {
  const { counts } = view.part;
  const present = new Set(Object.values(counts).flatMap(Object.keys));
  const predicted = [...view.index.groups.get("predicted_count").keys()].filter((name) => present.has(name));
  const rows = Object.entries(counts).map(([truth, cells]) => {
    const total = Object.values(cells).reduce((sum, count) => sum + count);
    const cell = (name) => {
      const filters = [["true_count", truth], ["predicted_count", name]];
      const style = `--share: ${(45 * cells[name]) / total}%`;
      return h(name === truth ? "td.agrees" : "td.differs", { style }, cells[name] ? view.cases(filters, whole(cells[name])) : muted("·"));
    };
    return h("tr", {}, h("th", { scope: "row" }, truth), predicted.map(cell));
  });
  return panel("True count against predicted count", h("div.counts", {}, table(["true ↓ predicted →", ...predicted], rows)));
}

function calibrationPanel(view) {
  const { calibration, calibration_error: error } = view.part;
  if (!calibration.length) return panel("Calibration", hint("These predictions have no confidence from 0 to 1."));
  const all = ["confidence", ...calibration.map((bin) => bin.name)];
  return panel(
    "Calibration",
    calibrationPlot(view, calibration),
    hint("Confidence is off by ", view.cases([all], tenths(error)), " points on average. Below the line, it is too sure."),
  );
}

function slicesPage(view) {
  const { overview, part, index } = view;
  const others = Object.values(overview.metrics).slice(1);
  return Object.entries(part.slices).map(([key, slices]) => {
    const rows = slices.map(({ name, scores, causes }) => {
      const link = (filters, text) => view.cases([[key, name], ...filters], text);
      const value = ({ metric, estimate }) =>
        estimate ? h("span", { title: span(estimate) }, link([[metric, "right"]], tenths(estimate.value))) : muted("n/a");
      const largest = Object.entries(causes).sort((a, b) => b[1] - a[1]).slice(0, 3);
      const [pr, ...rest] = scores;
      return [
        link([], name),
        link([], whole(pr.rows)),
        value(pr),
        bar(pr.estimate),
        muted(link([], span(pr.estimate))),
        ...rest.map(value),
        link([WRONG], whole(pr.misses)),
        largest.map(([cause, count]) => h("span.chip", {}, link([["cause", cause]], `${index.name("cause", cause)} ${whole(count)}`))),
      ];
    });
    const headings = ["", "Rows", "Pr", "", "95% by photo", ...others, "Misses", "Largest causes"];
    return panel(index.title(key), h("div.slices", {}, table(headings, rows)));
  });
}

function comparePage(view) {
  const { overview, part, index } = view;
  const { change, verdict, p_value: p, cells } = part.comparison;
  const CHANGED = ["change", "fixed", "broken"];
  const count = (name) =>
    panel(name[0].toUpperCase() + name.slice(1), h("p.figure", {}, view.cases([["change", name]], whole(cells[name] ?? 0))));
  const headline = panel(
    `From ${overview.rival} to ${overview.system}`,
    h(
      "p.verdict",
      {},
      "Pr went from ",
      view.cases([["rival", "right"]], tenths(change.before)),
      " to ",
      view.cases([["pr", "right"]], tenths(part.scores[0].estimate.value)),
      ": ",
      view.cases([CHANGED], `${signed(change.difference.value)} points (${span(change.difference, signed)})`),
      ". ",
      h(`b.${verdict}`, {}, verdict === "noise" ? "That is within noise." : `That is ${verdict}, beyond noise.`),
    ),
    hint(`Swapping the two systems on random photos gives a difference this large with p = ${p.toPrecision(2)}.`),
  );
  const bySlice = Object.entries(part.slices).map(([key, slices]) => {
    const rows = slices.map(({ name, scores: [pr], change: { before, fixed, broken, difference } }) => {
      const link = (text, ...filters) => view.cases([[key, name], ...filters], text);
      return [
        link(name),
        link(whole(pr.rows)),
        link(tenths(before), ["rival", "right"]),
        link(tenths(pr.estimate.value), ["pr", "right"]),
        link(whole(fixed), ["change", "fixed"]),
        link(whole(broken), ["change", "broken"]),
        muted(link(span(difference, signed), CHANGED)),
      ];
    });
    return panel(index.title(key), table(["", "Rows", "Before", "After", "Fixed", "Broken", "Change, 95%"], rows));
  });
  const counts = ["fixed", "broken", "both right", "both wrong"].map(count);
  return [headline, h("div.scores", {}, counts), h("div.columns", {}, bySlice)];
}

function suspectsPage(view) {
  const sure = percent(view.overview.dispute_confidence);
  const kinds = [
    ["Disputed by the model", `The model gives another answer, and is at least ${sure} sure. The surest come first.`],
    ["Reviewers differ", "Items on which two reviewers' latest answers do not match."],
  ];
  return kinds.map(([title, meaning]) => {
    const gallery = galleryOf([["suspect", title.toLowerCase()]], "sure");
    const found = view.index.find({ ...view.state, ...gallery });
    const all = found.length ? view.link(gallery, `See all ${whole(found.length)}`) : "There are none.";
    return panel(title, hint(meaning, " ", all), tiles(view, found.slice(0, 6), gallery));
  });
}

/** What must be said beside the figures. */
function caveats(view) {
  const { warnings, supervision } = view.overview;
  const learned = supervision.map(({ checkpoint, lines, overlaps }) =>
    h("li", {}, h("b", {}, `Checkpoint ${checkpoint}. `), lines.join(" "), overlaps.map((text) => h("span.warn", {}, ` ${text}`))),
  );
  const remarks = [...view.part.cautions, ...warnings].map((text) => h("li.warn", {}, text));
  return h("ul.caveats", { "aria-label": "Caveats" }, remarks, learned);
}
