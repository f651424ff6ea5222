// Inside one answer: what the decoupler asked, and how the grounder ranked each phrase's candidates.

function decouplerPanel(answer) {
  const { decoupler, questions, reply, notes, dismissed } = answer.trace;
  const quoted = (phrases) => phrases.map(({ text, count }) => h("span.chip", { dir: "auto" }, `${text} × ${count ?? "all"}`));
  const asked = questions.map(({ text, yes }) => [text, yes >= 0.5 ? "yes" : "no", percent(yes)]);
  return panel(
    decoupler ? `Decoupler: ${decoupler}` : "Decoupler",
    h("p", {}, answer.phrases.length ? ["Phrases: ", quoted(answer.phrases)] : "It found that nothing matches."),
    dismissed.length > 0 && h("p", {}, "Judged absent: ", quoted(dismissed)),
    asked.length > 0 && table(["Question", "Answer", "P(yes)"], asked),
    reply !== null && h("pre", { "aria-label": "Raw reply" }, reply),
    notes.map((note) => hint(note)),
  );
}

/** The phrase's candidates, best first at this α. The first few lead: as many as the phrase took. */
function rankAt(alpha, phrase, truth) {
  return phrase.candidates
    .map((candidate) => {
      const overlap = truth.reduce((best, box) => Math.max(best, iou(box, candidate.box)), 0);
      const taken = phrase.targets.some((target) => iou(target.box, candidate.box) > 0.999);
      const mixed = (1 - alpha) * candidate.euclidean + alpha * candidate.hyperbolic;
      return { ...candidate, overlap, taken, mixed, fits: overlap >= 0.5 };
    })
    .sort((a, b) => b.mixed - a.mixed)
    .map((region, rank) => ({ ...region, leads: rank < Math.max(phrase.targets.length, 1) }));
}

/** Which words went to which module, for a grounder that says. */
function modulesTable({ modules }) {
  const word = ([text, attention]) => h("span.attended", { style: `--share: ${60 * attention}%`, title: percent(attention) }, text);
  const rows = modules.map(({ name, weight, words }) => [name, words.map(word), percent(weight)]);
  return table(["Module", "Words", "Weight"], rows);
}

/** `photo` is the case's picture, on which the leading and the hovered candidates are drawn. */
function grounderPanel(view, answer, card, photo) {
  const phrases = [...answer.phrases, ...answer.trace.dismissed].filter((phrase) => phrase.candidates.length);
  if (!phrases.length) return panel("Grounder", hint("No candidates were weighed."));
  let [shown] = phrases;
  let centre = null; // else the best candidate, as regions crowd together at the rim when seen from the origin
  const [leaders, hovered] = [svg("g"), svg("g")];
  photo.append(leaders, hovered);
  const highlight = (region) => hovered.replaceChildren(...(region ? [outline("hovered", region.box)] : []));
  const [list, disc, modules, reading] = [h("div.candidates"), h("div"), h("div"), h("output")];
  const slider = h("input", { type: "range", min: 0, max: 1, step: 0.01, value: answer.alpha, "aria-label": "α", oninput: draw });

  function row(region, rank) {
    const name = [`${rank + 1}. ${region.label ?? "region"} `, region.taken && h("span.chip", {}, "taken")];
    const numbers = [region.euclidean, region.hyperbolic, region.mixed].map((score) => score.toFixed(2));
    const cells = [name, ...numbers, h(region.fits ? "b.better" : "span.muted", {}, region.overlap.toFixed(2))];
    const [show, hide] = [() => highlight(region), () => highlight(null)];
    const events = { tabindex: 0, onpointerenter: show, onfocus: show, onpointerleave: hide, onblur: hide };
    return h(region.leads ? "tr.leads" : "tr", events, cells.map((cell) => h("td", {}, cell)));
  }

  function draw() {
    const regions = rankAt(slider.valueAsNumber, shown, card.truth.boxes);
    reading.textContent = slider.valueAsNumber.toFixed(2);
    list.replaceChildren(table(["Candidate", "Euclidean", "Hyperbolic", "Mixed", "IoU"], regions.map(row)));
    leaders.replaceChildren(...regions.filter((region) => region.leads).map((region) => outline("leader", region.box)));
    const key = hint("Poincaré disc: + origin, ◆ phrases, ● regions, green where they fit the truth. Click one to centre it.");
    const recentre = (point) => ((centre = point), highlight(null), draw());
    const seen = { centre: centre ?? shown.candidates[0].point ?? [0, 0], recentre, highlight };
    disc.replaceChildren(...(shown.point ? [discPlot(phrases, shown, regions, seen), key] : []));
    modules.replaceChildren(shown.modules.length ? modulesTable(shown) : "");
  }

  const choices = phrases.map((phrase, place) => [String(place), phrase.text]);
  const choose = (place) => ((shown = phrases[place]), (centre = null), draw());
  const reset = h("button", { onclick: () => ((slider.value = answer.alpha), (centre = null), draw()) }, "Reset");
  draw();
  return panel(
    "Grounder",
    h("div.row", {}, menu("Phrase", choices, "0", choose), h("span.gap"), "α", slider, reading, reset),
    hint(`α = 0 is Euclidean and 1 is hyperbolic; the checkpoint has ${answer.alpha.toFixed(2)}. `, swatch(view, "leader", "Best at this α")),
    h("div.weighing", {}, list, disc),
    modules,
  );
}
