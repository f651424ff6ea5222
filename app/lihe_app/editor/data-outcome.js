// What one step of the Data tab has to show: its job's progress and report, a trial, or a refusal.

import { photoUrl, post } from "./api.js";
import { h, svg } from "./dom.js";
import { attempt } from "./notices.js";
import { showTab } from "./places.js";

const STATES = {
  queued: ["Starting", "accent"],
  running: ["Running", "accent"],
  done: ["Done", "good"],
  cancelled: ["Cancelled", "warn"],
  interrupted: ["Interrupted", "warn"],
  failed: ["Failed", "bad"],
};

export class Outcome {
  unsent = [];

  constructor(step, section, changed) {
    Object.assign(this, { step, changed, empty: section.querySelector(".empty"), result: section.querySelector(".result") });
    this.buttons = section.querySelectorAll("form footer button");
    // The head outlives each drawing, so that a click on Cancel is not lost between two.
    [this.chip, this.stage, this.actions, this.body] = [h("span"), h("span", { class: "stage-name" }), h("span", { class: "actions" }), h("div", { class: "report" })];
    this.bar = h("progress");
    this.result.append(h("header", {}, h("span", { role: "status" }, this.chip), this.stage, this.actions), this.bar, this.body);
  }

  /** Something of this page's own, which stays until the next job. */
  say(state, stage, body, progress) {
    Object.assign(this, { held: true, drawn: null, offered: null });
    this.actions.replaceChildren();
    this.draw(state, stage, body, progress);
  }

  waiting(stage, done, total) {
    this.say(STATES.running, stage, [], { done, total });
  }

  refused(message) {
    this.say(["Not started", "bad"], "", [h("p", { role: "alert" }, message)]);
  }

  trial({ text, answers }) {
    this.say(["Trial", "accent"], "Nothing was stored", [h("p", {}, text), h("ul", { class: "tried" }, answers.map(tried))]);
  }

  /** Show the job that this page has just started. `unsent` are files that did not reach it. */
  follow(id, unsent) {
    Object.assign(this, { held: false, started: id, unsent });
  }

  show(job) {
    if (!job || job.id < this.started || (this.held && !job.active)) return;
    this.held = false;
    if (this.drawn === (this.drawn = JSON.stringify(job))) return;
    const refused = [...(job.id === this.started ? this.unsent : []), ...(job.refused ?? [])];
    const body = [job.error && h("p", { class: "bad", role: "alert" }, job.error), report(job.lines ?? []), refused.length > 0 && table(refused)];
    const state = job.active && job.cancel_requested ? ["Stopping", "warn"] : STATES[job.state];
    this.draw(state, job.active ? job.stage : "", body, job.active && job);
    if (this.offered !== (this.offered = `${job.id} ${job.active} ${job.state === "done"}`)) this.actions.replaceChildren(...this.offers(job).filter(Boolean));
  }

  offers(job) {
    const order = (verb) => async () => {
      await attempt(() => post(`data/jobs/${job.id}/${verb}`));
      this.changed();
    };
    const done = job.state === "done";
    return [
      job.active && h("button", { onclick: order("cancel") }, "Cancel"),
      job.resumable && h("button", { onclick: order("resume") }, job.state === "failed" ? "Try again" : "Resume"),
      this.step === "label" && h("button", { class: done && "primary", onclick: () => showTab("review") }, "Review the answers"),
      done && job.download && h("a", { class: "primary", href: `/studio/api/data/jobs/${job.id}/file`, download: true }, `Download ${job.download}`),
    ];
  }

  draw([state, tone], stage, body, progress) {
    const { done, total } = progress || {};
    const far = stage && done ? `: ${done.toLocaleString("en")}${total ? ` of ${total.toLocaleString("en")}` : ""}` : "";
    Object.assign(this.chip, { textContent: state, className: `chip ${tone}` });
    this.stage.textContent = (stage ?? "") + far;
    this.bar.hidden = !progress;
    if (total) this.bar.value = done / total;
    else this.bar.removeAttribute("value");
    this.body.replaceChildren(...body.filter(Boolean));
    [this.empty.hidden, this.result.hidden] = [true, false];
    for (const button of this.buttons) button.disabled = Boolean(progress);
  }
}

function report([headline, ...lines]) {
  const tone = (line) => (/^(Left out: |Refused: [1-9])/.test(line) ? "warn" : line.startsWith("Note: ") && "muted");
  return headline && h("ul", { class: "lines" }, h("li", {}, h("strong", {}, headline)), lines.map((line) => h("li", { class: tone(line) }, line)));
}

function table(refused) {
  const row = (tag, cells) => h("tr", {}, cells.map((cell) => h(tag, {}, h("bdi", {}, cell))));
  const rows = refused.map(({ file, where, reason }) => row("td", [file, where, reason]));
  return h("table", { "aria-label": "Refused" }, h("thead", {}, row("th", ["File", "Where", "Why"])), h("tbody", {}, rows));
}

function tried({ photo, text, boxes }) {
  const [width, height] = photo.size;
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": photo.name },
    svg("image", { href: photoUrl(photo, "small"), width, height, preserveAspectRatio: "none" }),
    boxes.map(([x1, y1, x2, y2]) => svg("rect", { x: x1, y: y1, width: x2 - x1, height: y2 - y1 })),
  );
  return h("li", {}, picture, h("bdi", {}, text));
}
