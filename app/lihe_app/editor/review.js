// The Review tab. Enter shows the next item at once, from memory, and the save follows.

import { BulkAccept } from "./bulk.js";
import { counted, h, icon, tally, visible, whenShown } from "./dom.js";
import { Editor } from "./editor.js";
import { Filters } from "./filters.js";
import { attempt, hint } from "./notices.js";
import { onArrival, showTab } from "./places.js";
import { Queue, release } from "./queue.js";

const RENEW_MILLISECONDS = 120_000;

export const mount = (root) => new Reviewing(root);

class Reviewing {
  constructor(root) {
    this.editor = new Editor(root, {
      commands: {
        accept: () => this.accept(),
        previous: () => (this.queue.back(), this.show()),
        next: () => this.skip(),
        skip: () => this.skip(),
        flag: () => this.flag(),
        type: () => this.filters.fields.words.select(),
      },
      can: (command) => command !== "previous" || this.queue?.place > 0,
      reopen: (sheet) => (showTab("review"), this.queue.goTo(sheet), this.show()),
    });
    const { parts } = this.editor;
    const restart = () => attempt(() => this.restart());
    this.filters = new Filters(parts.filters, restart);
    parts.together.addEventListener("change", restart);
    parts.filters.addEventListener("change", ({ target }) => target.matches("select") && this.editor.focus());
    this.editor.addEventListener("draw", () => this.draw());
    this.editor.addEventListener("deleted", () => this.editor.sheet.items.length || attempt(() => this.onward()));

    const audit = () => (this.filters.reset("audit"), restart());
    // Items that are open here would be left out of a bulk accept.
    const pause = () => ((this.queue.closed = true), release());
    new BulkAccept(parts, { dataset: () => this.filters.chosen.dataset, pause, closed: (audited) => (audited ? audit() : restart()) });
    onArrival("review", audit);
    whenShown(root, () => {
      attempt(() => this.filters.refresh());
      attempt(() => this.resume());
    });
    setInterval(() => visible(root) && !document.hidden && this.queue.renew().catch(() => {}), RENEW_MILLISECONDS);
  }

  async restart() {
    if (this.queue) this.queue.closed = true;
    const fetched = (sheets) => {
      for (const { photo } of sheets) this.editor.stage.pictures(photo);
      if (!queue.sheet) (queue.forward(), this.show());
      else this.draw();
    };
    const queue = (this.queue = new Queue(this.filters.chosen, this.editor.parts.together.checked, fetched));
    await this.fill(queue, 1);
    await this.fill(queue);
  }

  async fill(queue, wanted) {
    try {
      await queue.fill(wanted);
    } catch (error) {
      queue.stalled = true;
      if (queue === this.queue && !queue.sheet) this.show();
      throw error;
    }
  }

  /** On coming back to this tab, what was loaded may have been saved or deleted in another. */
  async resume() {
    const { queue } = this;
    if (!queue?.sheet) return queue?.place < 0 && !queue.stalled ? undefined : this.restart();
    const { trail, place } = queue;
    await this.restart();
    this.queue.remember(trail.slice(0, place));
    this.editor.draw();
  }

  show() {
    const typing = document.activeElement.matches(".filters input");
    this.editor.show(this.queue.sheet);
    if (!typing) this.editor.focus();
  }

  /** Show the next sheet now, and top up the queue once `sent` has reached the server. */
  async onward(sent) {
    const { queue } = this;
    queue.forward();
    queue.left = queue.sheet ? queue.left : undefined;
    this.show();
    try {
      await sent;
    } finally {
      await this.fill(queue);
    }
  }

  accept() {
    const { editor, queue } = this;
    const { sheet } = editor;
    if (sheet === queue.sheet && editor.ready()) return this.onward(editor.save().then((saved) => saved && queue.settle(sheet)));
  }

  async skip() {
    const { queue } = this;
    const { sheet } = queue;
    if (!sheet) return;
    await this.onward(queue.revisiting ? null : queue.skip(sheet));
    if (sheet.active && queue.sheet?.active?.id === sheet.active.id) hint("This is the only one left.");
  }

  /** Flagging sets an item aside, so the next is shown, unless the photo's other items are on screen too. */
  async flag() {
    const { sheet } = this.editor;
    await this.editor.flag();
    if (sheet === this.editor.sheet && sheet.active?.view.flagged && !sheet.together) await this.skip();
  }

  draw() {
    const { sheet, parts } = this.editor;
    const { left, stalled } = this.queue ?? {};
    const together = sheet?.together && `${counted(sheet.items.length, "expression")}. A number key gives the selected box to that one.`;
    parts.headline.textContent = parts.headline.title = together || (sheet?.active?.view.expression ?? "");
    parts.accept.textContent = together ? "Accept all" : "Accept";
    parts.left.textContent = left ? `${tally(left)} left` : "";
    if (!sheet) parts.empty.replaceChildren(...(left || stalled ? this.ending() : []));
  }

  ending() {
    const say = (headline, detail, label, act) => [
      icon(this.queue.stalled ? "redo" : "done"),
      h("strong", {}, headline),
      h("p", {}, detail),
      h("button", { onclick: () => attempt(act) }, label),
    ];
    const { status } = this.filters.fields;
    if (this.queue.stalled) return say("The next item did not load", "", "Load it again", () => this.restart());
    if (this.queue.left.count) return say("That is all for now", "The rest are open for someone else, or you have just seen them.", "Look again", () => this.restart());
    if (status.value === "audit")
      return say("The audit is complete", "Bulk accept and the Analysis tab now show its result.", "See the error rate", () => this.editor.parts.openBulk.click());
    if (this.filters.narrowed || status.value !== "waiting")
      return say("Nothing is left with these filters", "", "Clear the filters", () => (this.filters.reset("waiting"), this.restart()));
    return say("Nothing waits for review", "The Data tab labels more photos, and exports what you have reviewed.", "Open the Data tab", () => showTab("data"));
  }
}
