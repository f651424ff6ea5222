// One pass through the review queue: the sheets behind, the one on screen, and those loaded ahead.
// The server leases items to this page, so that another reviewer gets different ones.

import { post } from "./api.js";
import { Sheet } from "./sheet.js";

const AHEAD = 2;
const BEHIND = 100;
const holder = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
const idsOf = (sheets) => sheets.flatMap((sheet) => sheet.items.map(({ id }) => id));

// Requests about leases go in turn, as each one replaces what the last had leased.
let lastRequest = Promise.resolve();
function inTurn(request) {
  const sent = lastRequest.then(request);
  lastRequest = sent.catch(() => {});
  return sent;
}

export const release = () => inTurn(() => post("queue/release", { holder }));
addEventListener("pagehide", () => post("queue/release", { holder }, { keepalive: true }).catch(() => {}));

export class Queue {
  trail = [];
  place = -1;
  ahead = [];
  met = new Set(); // ids that this pass must not be given again
  closed = false;
  stalled = false; // the last request for sheets failed

  /** `fetched(sheets)` is called whenever the server has answered. */
  constructor(chosen, together, fetched) {
    Object.assign(this, { chosen, together, fetched });
  }

  get sheet() {
    return this.trail[this.place] ?? null;
  }

  get revisiting() {
    return this.place < this.trail.length - 1;
  }

  /** Top up the sheets ahead, and count what is left. */
  fill(wanted = AHEAD) {
    return inTurn(async () => {
      if (this.closed) return;
      const { chosen, together } = this;
      const count = Math.max(wanted - this.ahead.length, 0);
      const { sheets, ...left } = await post("queue/take", { holder, ids: [...this.met], chosen, together, count });
      const fresh = sheets.map((view) => new Sheet(view, { together, picked: "queue" }));
      for (const id of idsOf(fresh)) this.met.add(id);
      this.ahead.push(...fresh);
      Object.assign(this, { left, stalled: false });
      if (!this.closed) this.fetched(fresh);
    });
  }

  /** Step forward. The sheet is null at the end of the queue, and while the next is still to be fetched. */
  forward() {
    if (this.sheet || this.place < 0) this.place += 1;
    if (this.place === this.trail.length && this.ahead.length) this.trail.push(this.ahead.shift());
    if (this.trail.length > BEHIND) (this.trail.shift(), (this.place -= 1));
  }

  back() {
    this.place = Math.max(this.place - 1, 0);
  }

  /** Put an earlier pass's sheets behind this one's, to go back to. */
  remember(sheets) {
    this.trail.unshift(...sheets);
    this.place += sheets.length;
  }

  goTo(sheet) {
    if (!this.trail.includes(sheet)) this.trail.push(sheet);
    this.place = this.trail.indexOf(sheet);
  }

  /** Saved items need no keeping out, unless the filter asks for saved ones. */
  settle(sheet) {
    if (!this.chosen.status?.includes("reviewed") && !this.chosen.reviewer) for (const id of idsOf([sheet])) this.met.delete(id);
  }

  /** Send the sheet's unreviewed items to the back, for everyone. They come round again in this pass. */
  skip(sheet) {
    const ids = sheet.items.filter(({ view }) => view.status !== "reviewed").map(({ id }) => id);
    return inTurn(async () => {
      await post("queue/skip", { ids });
      for (const id of ids) this.met.delete(id);
    });
  }

  /** Renew the leases. What has gone to someone else meanwhile is no longer offered. */
  renew() {
    return inTurn(async () => {
      const open = this.sheet?.items.filter(({ view }) => view.status !== "reviewed").map(({ id }) => id) ?? [];
      const held = await post("queue/hold", { holder, ids: [...open, ...idsOf(this.ahead)] });
      this.ahead = this.ahead.filter((sheet) => idsOf([sheet]).every((id) => held.includes(id)));
    });
  }
}
