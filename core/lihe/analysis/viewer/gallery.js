// The paged gallery of the cases that pass some filters.

const SHEET = 24;
const ORDERS = [["", "In order"], ["sure", "Surest first"], ["doubtful", "Most doubtful first"]];

function outcomeChips(view, card) {
  const cause = card.found && (card.remark?.cause ?? card.found);
  const confidence = view.overview.confidences[card.index];
  return [
    h(cause ? "span.chip.worse" : "span.chip.better", {}, cause ? view.index.name("cause", cause) : "Right"),
    ["fixed", "broken"].includes(card.change) && h("span.chip", {}, card.change),
    confidence !== null && h("span.chip", { title: "The model's confidence" }, `${percent(confidence)} sure`),
    (card.remark?.tags ?? []).map((tag) => h("span.chip.tag", {}, tag)),
  ];
}

function countOf({ boxes, unplaced, error }) {
  if (error) return "no answer";
  if (unplaced?.length) return `${boxes.length}, and ${unplaced.length} unplaced`;
  return boxes.length || "nothing";
}

function tiles(view, indices, gallery) {
  const tile = (card) =>
    h(
      "a.tile",
      view.target({ ...gallery, open: card.index }),
      picture(card, card.small),
      h("b", { dir: "auto" }, view.overview.expressions[card.index]),
      h("small", {}, `Truth: ${countOf(card.truth)} · Predicted: ${countOf(card.prediction)}`),
      h("span", {}, outcomeChips(view, card)),
    );
  const grid = h("div.tiles");
  view.source.cards(indices).then((cards) => grid.append(...cards.map(tile)), view.fail);
  return grid;
}

function filterBar(view) {
  const { index, state } = view;
  const refine = (changes) => ({ ...changes, sheet: 0, open: null });
  const chips = state.filters.map((filter) => {
    const [key, ...names] = filter;
    const text = `${index.title(key)}: ${names.map((name) => index.name(key, name)).join(", ")}`;
    const others = refine({ filters: state.filters.filter((each) => each !== filter) });
    return h("span.chip.tag", {}, text, h("a.drop", { ...view.target(others), "aria-label": `Remove ${text}` }, "×"));
  });
  const offers = [...index.groups]
    .filter(([key, groups]) => key !== "part" && groups.size)
    .map(([key, groups]) => {
      const option = (name) => h("option", { value: JSON.stringify([key, name]) }, index.name(key, name));
      return h("optgroup", { label: index.title(key) }, [...groups.keys()].map(option));
    });
  const add = (value) => view.go(refine({ filters: [...state.filters, JSON.parse(value)] }));
  const adder = menu("Add a filter", [["", "Add a filter…"]], "", add);
  adder.append(...offers);
  const search = h("input", {
    type: "search",
    placeholder: "Words, then Enter",
    "aria-label": "Words",
    value: state.words,
    // The input is about to be replaced, which must not happen while it is losing the focus.
    onchange: (event) => setTimeout(view.go, 0, refine({ words: event.target.value })),
  });
  return [chips, adder, search, menu("Order", ORDERS, state.order, (order) => view.go(refine({ order })))];
}

/** Links to the previous and the next of `count` things. `stateAt` gives the state that shows one. */
function pager(view, noun, at, count, stateAt) {
  const step = (to, rel, text) =>
    to >= 0 && to < count ? h("a.button", { ...view.target(stateAt(to)), rel }, text) : h("span.button.muted", {}, text);
  const place = muted(`${noun} ${whole(at + 1)} of ${whole(count)}`);
  return h("span.pager", {}, step(at - 1, "prev", "Previous"), place, step(at + 1, "next", "Next"));
}

function galleryPage(view) {
  const found = view.index.find(view.state);
  const sheets = Math.ceil(found.length / SHEET);
  const sheet = Math.min(view.state.sheet, sheets - 1);
  const pages = () => sheets > 1 && pager(view, "Page", sheet, sheets, (to) => ({ sheet: to }));
  return [
    h("div.row", {}, h("h2.found", {}, plural(found.length, "case")), filterBar(view), h("span.gap"), legend(view), pages()),
    found.length ? tiles(view, found.slice(sheet * SHEET, (sheet + 1) * SHEET), {}) : hint("No case passes these filters."),
    h("div.row", {}, view.source.omitted && hint(view.source.omitted), h("span.gap"), pages()),
  ];
}
