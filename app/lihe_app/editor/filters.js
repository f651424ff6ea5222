// The filter bar of the Review and Saved tabs.

import { get } from "./api.js";
import { h } from "./dom.js";
import { clamp } from "./geometry.js";

const TYPING_MILLISECONDS = 200;
const STATUSES = {
  waiting: {},
  everything: {},
  predicted: { status: ["predicted"] },
  flagged: { flagged: true, status: ["pending", "failed", "predicted", "accepted", "reviewed"] },
  audit: { audit: true },
  unlabelled: { status: ["pending", "failed"] },
  accepted: { status: ["accepted"] },
  reviewed: { status: ["reviewed"] },
};

export class Filters {
  constructor(form, changed) {
    this.fields = form.elements;
    const apply = () => {
      clearTimeout(this.timer);
      if (this.applied !== (this.applied = JSON.stringify(this.chosen))) changed();
    };
    this.apply = apply;
    this.applied = JSON.stringify(this.chosen);
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("change", apply);
    form.addEventListener("input", () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(apply, TYPING_MILLISECONDS);
    });
  }

  /** The filters as the server reads them. */
  get chosen() {
    const { status, words, targets, dataset, reviewer, min_confidence, max_confidence } = this.fields;
    const share = ({ value }) => (value === "" ? null : clamp(value / 100, 0, 1));
    return {
      ...STATUSES[status.value],
      words: words.value.trim(),
      targets: targets.value || null,
      dataset: dataset.value || null,
      reviewer: reviewer.value || null,
      min_confidence: share(min_confidence),
      max_confidence: share(max_confidence),
    };
  }

  /** Whether anything but the status narrows the items. */
  get narrowed() {
    return [...this.fields].some(({ name, value }) => name !== "status" && value.trim());
  }

  /** Show one status, in the same data set and with no other filter. */
  reset(status) {
    for (const field of this.fields) if (field.name !== "dataset") field.value = field.name === "status" ? status : "";
    this.applied = JSON.stringify(this.chosen);
  }

  /** List the workspace's data sets and reviewers. A list with no real choice is left out. */
  async refresh() {
    for (const [name, values] of Object.entries(await get("choices"))) {
      const select = this.fields[name];
      const { value } = select;
      select.replaceChildren(select.options[0], ...values.map((value) => h("option", { value }, value)));
      select.value = values.includes(value) ? value : "";
      select.hidden = values.length < 2 && !select.value;
    }
    this.apply();
  }
}
