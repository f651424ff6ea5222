// The viewer: its state, its links and its frame. The report and the Analysis tab each give it a source of data.
//
// A source has `overview()`, `cards(indices)` and `trace(index)`, which are async, and `phrasesHint`. It may have
// `remark(index, remark)`, to keep a person's remarks, and `omitted`, a sentence on what it leaves out.

const PAGES = {
  summary: ["Summary", summaryPage],
  slices: ["Slices", slicesPage],
  compare: ["Compare", comparePage],
  suspects: ["Suspect labels", suspectsPage],
  cases: ["Cases", (view) => (view.state.open === null ? galleryPage(view) : casePage(view))],
};
const START = { ...galleryOf([]), page: "summary", part: null };
const KEYS = { ArrowLeft: "prev", ArrowRight: "next", Escape: "up" };

class Viewer {
  state = START;
  #saves = Promise.resolve();
  #stale = false; // a remark has changed the figures

  /** `navigate(address)` is for a host that keeps the state in its address, and then calls `show`. */
  constructor(host, navigate) {
    this.alert = h("p.alert", { role: "alert" });
    this.content = h("div.stack");
    this.element = h("div.viewer", { tabindex: -1, onkeydown: (event) => this.#press(event) }, this.alert, this.content);
    this.navigate = navigate;
    host.append(this.element);
  }

  async load(source, changes) {
    this.source = source;
    this.#stale = true;
    await this.show({ ...this.state, open: null, ...changes });
  }

  fail = (error) => {
    this.alert.replaceChildren(error.message, h("button", { onclick: () => this.alert.replaceChildren() }, "Dismiss"));
  };

  saveRemark(index, remark) {
    const saving = this.#saves.then(() => this.source.remark(index, remark));
    this.#saves = saving.catch(() => {});
    this.#stale = true;
    return saving;
  }

  address = (changes) => `#${encodeURIComponent(JSON.stringify({ ...this.state, ...changes }))}`;

  go = async (changes) => {
    await (this.navigate ? this.navigate(this.address(changes)) : this.show({ ...this.state, ...changes }));
    this.element.focus({ preventScroll: true });
    if (this.element.getBoundingClientRect().top < 0) this.element.scrollIntoView();
  };

  /** The attributes of a link to this state with some changes. */
  target = (changes) => ({ href: this.address(changes), onclick: (event) => (event.preventDefault(), this.go(changes)) });
  link = (changes, text) => h("a", this.target(changes), text);
  cases = (filters, text) => this.link(galleryOf(filters), text);

  async show(state) {
    this.state = state;
    try {
      await this.#saves;
      // While a person steps through cases, an overruled one must not drop out of the list.
      if (this.#stale && (state.open === null || !this.overview)) {
        const { source } = this;
        const overview = await source.overview();
        if (source !== this.source) return;
        [this.overview, this.index, this.#stale] = [overview, new CaseIndex(overview), false];
      }
      this.#draw();
    } catch (error) {
      this.fail(error);
    }
  }

  #draw() {
    const { overview } = this;
    const pages = Object.keys(PAGES).filter((page) => page !== "compare" || overview.rival);
    this.part = overview.parts.find((part) => part.name === this.state.part) ?? overview.parts[0];
    const page = pages.includes(this.state.page) ? this.state.page : START.page;
    this.state = { ...this.state, page, part: this.part.name };
    const current = (text, changes, on) => h("a", { ...this.target(changes), "aria-current": on && "true" }, text);
    const tabs = pages.map((name) => current(PAGES[name][0], { ...galleryOf([]), page: name }, name === page));
    const parts = overview.parts.map(({ name }) => current(name, { part: name, sheet: 0, open: null }, name === this.part.name));
    const { rows, photos } = this.part;
    const frame = h(
      "div.row",
      {},
      h("nav", { "aria-label": "Pages" }, tabs),
      h("span.gap"),
      muted(this.cases([], `${plural(rows, "row")} on ${plural(photos, "photo")}`), ` · ${overview.rules}`),
      (parts.length > 1 || this.part.cautions.length > 0) && h("nav", { "aria-label": "Parts" }, parts),
    );
    this.content.replaceChildren(frame, ...(page === "cases" ? [] : [caveats(this)]), ...PAGES[page][1](this));
  }

  #press(event) {
    if (event.target.matches("input, textarea, select") || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in KEYS) this.content.querySelector(`a[rel=${KEYS[event.key]}]`)?.click();
  }
}
