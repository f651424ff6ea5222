// The Data tab: import, batch labelling, export and the student. Each is a job on the server, which this watches.

import { Refusal, get, post } from "./api.js";
import { Files } from "./data-files.js";
import { Outcome } from "./data-outcome.js";
import { confirmed, counted, drawIcons, h, iconButton, keyedList, parts, visible, whenShown } from "./dom.js";
import { attempt } from "./notices.js";

const STEPS = ["import", "label", "export", "student"];
const POLL_MILLISECONDS = 500;
const TYPING_MILLISECONDS = 300;

export const mount = (root) => new Data(root);

class Data {
  turn = 0;
  estimates = 0;

  constructor(root) {
    Object.assign(this, { root, parts: parts(root), forms: {}, outcomes: {} });
    drawIcons(root);
    this.files = new Files(root, this.parts, () => this.open("import"));
    this.showSets = keyedList(this.parts.sets, ({ name }) => name, (set) => this.setEntry(set));
    for (const step of STEPS) {
      const form = (this.forms[step] = this.parts[step].querySelector("form"));
      this.outcomes[step] = new Outcome(step, this.parts[step], () => this.refresh());
      this.button(step).addEventListener("click", () => this.open(step));
      form.addEventListener("input", () => reveal(form));
      form.addEventListener("submit", (event) => {
        event.preventDefault();
        this.submit(step, event.submitter.value);
      });
      reveal(form);
    }
    this.forms.label.addEventListener("input", () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.estimate(), TYPING_MILLISECONDS);
    });
    this.open("import");
    whenShown(root, () => this.refresh());
  }

  button(step) {
    return this.root.querySelector(`[data-step=${step}]`);
  }

  open(chosen) {
    for (const step of STEPS) {
      this.parts[step].hidden = step !== chosen;
      this.button(step).setAttribute("aria-pressed", step === chosen);
    }
    if (chosen === "label") this.estimate();
  }

  async submit(step, action) {
    const [outcome, values] = [this.outcomes[step], valuesOf(this.forms[step])];
    outcome.waiting(action === "trial" ? "Trying a few photos" : "Starting");
    try {
      if (action === "trial") {
        const tried = await post("data/trial", values);
        this.parts.estimate.textContent = tried.text;
        return outcome.trial(tried);
      }
      if (step === "import") {
        const upload = await this.files.send((done, total) => outcome.waiting("Uploading", done, total));
        Object.assign(values, { upload, dry_run: action === "dry" });
      }
      const id = await post(`data/${step}`, values);
      if (step === "import" && action !== "dry") this.importing = id;
      outcome.follow(id, step === "import" ? this.files.unsent : []);
      await this.refresh();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      outcome.refused(error.message);
    }
  }

  async refresh() {
    const turn = (this.turn += 1);
    clearTimeout(this.timer);
    const state = await attempt(() => get("data/state"));
    if (turn !== this.turn) return;
    if (state) this.draw(state);
    if (this.active && visible(this.root)) this.timer = setTimeout(() => this.refresh(), POLL_MILLISECONDS * (state ? 1 : 10));
  }

  draw({ datasets, jobs }) {
    this.active = Object.values(jobs).some((job) => job.active);
    for (const step of STEPS) {
      this.outcomes[step].show(jobs[step]);
      this.button(step).classList.toggle("active", Boolean(jobs[step]?.active));
    }
    // The server has let go of the upload.
    if (jobs.import?.state === "done" && jobs.import.id === this.importing) {
      this.importing = null;
      this.files.clear();
    }
    this.showSets(datasets);
    this.parts.noSets.hidden = datasets.length > 0;
    const names = datasets.map(({ name }) => name);
    if (this.names !== (this.names = JSON.stringify(names))) this.offer(names);
    if (visible(this.parts.label) && !jobs.label?.active) this.estimate();
  }

  offer(names) {
    for (const select of this.root.querySelectorAll("select[name=dataset]")) {
      const { value } = select;
      select.replaceChildren(select.options[0], ...names.map((name) => h("option", { value: name }, name)));
      select.value = names.includes(value) ? value : "";
    }
  }

  async estimate() {
    const turn = (this.estimates += 1);
    const { text } = await post("data/estimate", valuesOf(this.forms.label)).catch((error) => ({ text: error.message }));
    if (turn === this.estimates) this.parts.estimate.textContent = text;
  }

  setEntry({ name }) {
    const [size, standing, done, answered] = [h("span"), h("span"), h("i", { class: "done" }), h("i")];
    let latest;
    const remove = iconButton("bin", `Delete ${name}`, async () => {
      const lost = `Its ${counted(latest.reviewed, "reviewed answer")} and the photos that no other data set has go with it.`;
      if (!(await confirmed(`Delete “${name}”?`, lost, "Delete"))) return;
      await attempt(() => post("data/delete", { name }));
      this.refresh();
    });
    const element = h("li", {}, h("bdi", { title: name }, name), remove, size, h("div", { class: "meter" }, done, answered), standing);
    const update = (set) => {
      latest = set;
      const counts = [[set.reviewed, "reviewed"], [set.accepted, "accepted"], [set.predicted, "to review"], [set.pending + set.failed, "to label"]];
      size.textContent = `${counted(set.photos, "photo")}, ${counted(set.items, "expression")}`;
      standing.textContent = counts.filter(([count]) => count).map(([count, text]) => `${count.toLocaleString("en")} ${text}`).join(", ");
      done.style.width = `${(100 * (set.reviewed + set.accepted)) / (set.items || 1)}%`;
      answered.style.width = `${(100 * set.predicted) / (set.items || 1)}%`;
    };
    return { element, update };
  }
}

/** Show only the fields that the other choices give a meaning. */
function reveal(form) {
  const { labels, format, folder } = form.elements;
  const wanted = {
    pseudo: ["pseudo", "all"].includes(labels?.value),
    classes: format?.selectedOptions[0].hasAttribute("data-classes"),
    folder: folder?.value.trim(),
  };
  for (const label of form.querySelectorAll("[data-when]")) label.hidden = label.control.disabled = !wanted[label.dataset.when];
}

function valuesOf(form) {
  const valueOf = ({ name, type, value, checked }) => (type === "checkbox" ? checked : name === "min_confidence" ? value / 100 : value);
  return Object.fromEntries([...form.elements].filter(({ name, disabled }) => name && !disabled).map((field) => [field.name, valueOf(field)]));
}
