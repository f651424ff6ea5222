// One case: its picture, what each side said, a person's remarks, and the trace.

function casePage(view) {
  const { open } = view.state;
  const found = view.index.find(view.state);
  const place = found.indexOf(open);
  const [body, actions] = [h("div.case"), h("span")];
  Promise.all([view.source.cards([open]), view.source.trace(open)])
    .then(([[card], answer]) => {
      const photo = picture(card, card.large);
      const traced = answer
        ? [grounderPanel(view, answer, card, photo), decouplerPanel(answer)]
        : panel("Trace", hint(card.traced ? view.source.omitted : "This prediction has none. `lihe label --trace` writes traces."));
      body.append(
        h("div.stage", {}, photo, h("div.row", {}, legend(view), zoomButton(card, photo), h("span.gap"), muted(card.image))),
        h("div.stack", {}, verdictPanel(view, card), traced),
      );
      if (card.editor) actions.append(h("a.button.primary", { href: card.editor }, "Open in the editor"));
    })
    .catch(view.fail);
  const back = view.target({ open: null, sheet: Math.floor(Math.max(place, 0) / SHEET) });
  return [
    h(
      "div.row",
      {},
      h("a.button", { ...back, rel: "up" }, "← Gallery"),
      h("h2.expression", { dir: "auto" }, view.overview.expressions[open]),
      place >= 0 && pager(view, "Case", place, found.length, (to) => ({ open: found[to] })),
      actions,
    ),
    body,
  ];
}

function saying({ boxes, phrases, scores, unplaced, error }) {
  if (error) return error;
  const seen = (unplaced ?? []).map((text) => `${text} (seen, but given no box)`);
  const names = boxes.map((_, place) => phrases?.[place] ?? null);
  const named = [...new Set(names)].map((name) => {
    const places = [...names.keys()].filter((place) => names[place] === name);
    const sure = scores ? ` (${places.map((place) => scores[place].toFixed(2)).join(", ")})` : "";
    if (name === null) return (places.length > 1 ? `${places.length} boxes` : "one box") + sure;
    return name + (places.length > 1 ? ` × ${places.length}` : "") + sure;
  });
  return [...named, ...seen].join("; ") || "nothing matches";
}

function verdictPanel(view, card) {
  const { overview, source } = view;
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const facts = [
    ...["truth", "prediction", "rival"].filter((layer) => card[layer]).map((layer) => [LAYERS[layer], saying(card[layer])]),
    ...card.opinions.map(({ reviewer, boxes }) => [`By ${reviewer}`, boxes.map((box) => `[${box.map(Math.round).join(", ")}]`).join(" ") || "nothing matches"]),
    card.found && ["Cause found", overview.causes[card.found].join(". ")],
    card.mended_by.length > 0 && ["Mended by", card.mended_by.map((stage) => overview.stages[stage].title).join("; ")],
    Object.keys(card.keys).length > 0 && ["Keys", Object.entries(card.keys).map(([key, value]) => `${key}: ${text(value)}`).join(" · ")],
    !source.remark && card.remark?.note && ["Note", card.remark.note],
  ];
  const chips = h("p", {}, outcomeChips(view, card));
  const redraw = () => chips.replaceChildren(h("span", {}, outcomeChips(view, card)));
  const list = facts.filter(Boolean).map(([name, value]) => [h("dt", {}, name), h("dd", { dir: "auto" }, value)]);
  return h("section.panel", { "aria-label": "Verdict" }, chips, h("dl", {}, list), source.remark && remarkForm(view, card, redraw));
}

/** Each change is saved as it is made. "Saved" shows only once the server has said so. */
function remarkForm(view, card, saved) {
  const { cause, tags, note } = card.remark ?? { cause: null, tags: [], note: "" };
  const causes = Object.entries(view.overview.causes).map(([key, [title]]) => [key, title]);
  const status = h("small", { role: "status" });
  const causeMenu = card.found && menu("Cause", [["", "The cause found"], ...causes], cause ?? "", save);
  const tagField = h("input", { "aria-label": "Tags", placeholder: "Tags, with commas", value: tags.join(", "), onchange: save });
  const noteField = h("textarea", { "aria-label": "Note", placeholder: "Note", rows: 1, maxlength: 5000, onchange: save }, note);

  async function save() {
    const typed = tagField.value.split(",").map((tag) => tag.trim());
    const remark = { cause: causeMenu?.value || null, tags: [...new Set(typed.filter(Boolean))], note: noteField.value };
    status.replaceChildren("Saving…");
    try {
      await view.saveRemark(card.index, remark);
      card.remark = remark;
      status.replaceChildren("Saved");
      saved();
    } catch (error) {
      status.replaceChildren(h("button", { onclick: save }, "Save again"));
      view.fail(error);
    }
  }

  return h("div.row.remark", {}, causeMenu, tagField, noteField, status);
}
