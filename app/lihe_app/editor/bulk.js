// The dialog that accepts the surest answers in bulk, with their error rate from a random audit.

import { post, remove } from "./api.js";
import { counted, h, percent } from "./dom.js";
import { attempt, hint } from "./notices.js";

export class BulkAccept {
  turn = 0;

  /** `closed(audited)` is told whether an audit is to be reviewed next. */
  constructor(parts, { dataset, pause, closed }) {
    Object.assign(this, { parts, dataset });
    const on = (part, name, act) => parts[part].addEventListener(name, () => this.run(act));
    on("openBulk", "click", async () => {
      parts.bulk.returnValue = "";
      parts.bulk.showModal();
      await pause();
      await this.forecast();
    });
    on("threshold", "input", () => this.showLevel());
    on("threshold", "change", () => this.forecast());
    on("audit", "click", () => this.audit());
    on("acceptAll", "click", () => this.accept());
    parts.bulk.addEventListener("close", () => closed(parts.bulk.returnValue === "audit"));
  }

  get bulk() {
    return { min_confidence: this.parts.threshold.value / 100, dataset: this.dataset() };
  }

  /** A notice would lie behind the dialog, so a refusal closes it. */
  run(act) {
    return attempt(async () => {
      try {
        await act();
      } catch (error) {
        this.parts.bulk.close();
        throw error;
      }
    });
  }

  showLevel() {
    this.parts.level.textContent = `${this.parts.threshold.value}%`;
    this.parts.acceptAll.disabled = true; // until the forecast is for this level
  }

  async forecast() {
    const { parts, bulk } = this;
    const turn = (this.turn += 1);
    this.showLevel();
    const { items, audited, wrong, waiting, error_rate, interval, earlier } = await post("bulk/forecast", bulk);
    if (turn !== this.turn) return;
    this.waiting = waiting;
    const figure = (value, words) => h("div", {}, h("strong", {}, value), h("span", {}, words));
    const evidence = audited
      ? `${wrong} of ${audited} were wrong in this workspace's random audit. The 95% interval is ${interval.map(percent).join(" to ")}.`
      : "No random audit of this workspace covers these answers yet.";
    parts.forecast.replaceChildren(
      figure(items.toLocaleString("en"), `would be accepted${bulk.dataset ? ` in ${bulk.dataset}` : ""}`),
      figure(audited ? percent(error_rate) : "Unknown", "expected error rate"),
      h("p", {}, evidence, waiting > 0 && ` ${counted(waiting, "audit item")} still to review.`),
    );
    Object.assign(parts.acceptAll, { disabled: !items, textContent: `Accept ${counted(items, "answer")}` });
    Object.assign(parts.audit, { disabled: !items && !waiting, textContent: waiting ? "Go on with the audit" : "Start audit" });
    parts.earlier.replaceChildren(...earlier.map((accepted) => this.earlier(accepted)));
  }

  earlier({ id, accepted, min_confidence, reviewer, created_at }) {
    const when = new Date(1000 * created_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    const undo = h("button", { type: "button", onclick: () => this.run(sendBack) }, "Undo");
    const sendBack = async () => {
      Object.assign(undo, { disabled: true, textContent: "Undoing…" });
      await remove(`bulk/${id}`);
      await this.forecast();
    };
    return h("li", {}, h("span", {}, `${counted(accepted, "answer")} from ${percent(min_confidence)}, by ${reviewer}, ${when}`), undo);
  }

  async audit() {
    if (!this.parts.sample.reportValidity()) return;
    if (!this.waiting) await post("bulk/audit", { bulk: this.bulk, count: Number(this.parts.sample.value) || 1 });
    this.parts.bulk.close("audit");
  }

  async accept() {
    Object.assign(this.parts.acceptAll, { disabled: true, textContent: "Accepting…" });
    const accepted = await post("bulk", this.bulk);
    await this.forecast();
    if (!accepted) hint("Those answers are open for another reviewer, so none was accepted.");
  }
}
