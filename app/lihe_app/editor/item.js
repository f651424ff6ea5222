// One expression's answer while it is being corrected.
//
// A row is {key, phrase, box, score, ghosts, colour}. Its box is null while the phrase is unplaced,
// and its score is null once a person has placed the box.

import { iou } from "./geometry.js";

export const COLOURS = 8;
const GHOSTS = 3;
const SUGGESTIONS = 10;
const SAME_BOX = 0.85; // IoU from which a candidate adds nothing to a box that is already there

export const near = (box, others, overlap = SAME_BOX) => others.some((other) => iou(box, other) >= overlap);

export class Item {
  busy = false;
  found = []; // phrases grounded since the item was opened

  /** `view` is the item as the server has it. */
  constructor(view) {
    this.reset(view);
  }

  get id() {
    return this.view.id;
  }

  /** The rows that count: "no target" hides them without forgetting them. */
  get shown() {
    return this.none ? [] : this.rows;
  }

  get boxes() {
    return this.shown.filter((row) => row.box).map((row) => row.box);
  }

  get answer() {
    return JSON.stringify([this.none, this.shown.map((row) => [row.phrase, row.box])]);
  }

  get edited() {
    return this.answer !== this.base;
  }

  /** Start again from what the server has: a person's answer if there is one, else the model's. */
  reset(view) {
    this.view = view;
    this.version = view.version;
    if (view.review) this.useReview();
    else this.usePrediction();
    this.base = this.answer;
  }

  useReview() {
    const targets = this.view.prediction?.phrases.flatMap((phrase) => phrase.targets) ?? [];
    this.rows = [];
    this.none = this.view.review.boxes.length === 0;
    for (const { phrase, box } of this.view.review.boxes) {
      const ghosts = targets.find((target) => near(box, [target.box], 0.5))?.runners_up;
      this.rows.push(this.row({ phrase, box, ghosts }));
    }
  }

  usePrediction() {
    const { prediction } = this.view;
    this.rows = [];
    this.none = prediction?.phrases.length === 0;
    // The boxes that the model dismissed wait behind "no target", one key from being restored.
    const phrases = this.none ? prediction.dismissed.filter((phrase) => phrase.targets.length) : prediction?.phrases;
    for (const phrase of phrases ?? []) this.rows.push(...this.rowsFor(phrase));
  }

  row({ phrase, box = null, score = null, ghosts = [], colour = this.colourFor(phrase) }) {
    const key = Math.random().toString(36).slice(2);
    return { key, phrase, box, score, colour, ghosts: ghosts.map(({ box, score }) => ({ box, score })) };
  }

  rowsFor({ text, targets, candidates }, colour = this.colourFor(text)) {
    if (!targets.length) return [this.row({ phrase: text, ghosts: candidates, colour })];
    return targets.map(({ box, score, runners_up }) => this.row({ phrase: text, box, score, ghosts: runners_up, colour }));
  }

  colourFor(phrase) {
    const used = new Set(this.rows.map((row) => row.colour));
    const free = [...Array(COLOURS).keys()].find((colour) => !used.has(colour)) ?? this.rows.length % COLOURS;
    return this.rows.find((row) => row.phrase === phrase)?.colour ?? free;
  }

  ghosts(row) {
    const taken = this.boxes;
    return row.ghosts.filter((ghost) => !near(ghost.box, taken, 0.95)).slice(0, GHOSTS);
  }

  /** How a grounder such as ARN shared the row's words out among its modules. */
  modules(row) {
    return [...this.found, ...(this.view.prediction?.phrases ?? [])].find(({ text }) => text === row.phrase)?.modules;
  }

  /** The best boxes that the model weighed and the answer lacks, each with its phrase. */
  suggestions() {
    const { phrases = [], dismissed = [] } = this.view.prediction ?? {};
    const weighed = [...this.found, ...phrases, ...dismissed].flatMap(({ text, targets, candidates }) =>
      [...targets, ...candidates].map(({ box, score }) => ({ phrase: text, box, score })),
    );
    const taken = this.boxes;
    const best = [];
    for (const candidate of weighed.sort((a, b) => b.score - a.score)) {
      if (near(candidate.box, taken)) continue;
      taken.push(candidate.box);
      if (best.push(candidate) === SUGGESTIONS) break;
    }
    return best;
  }

  /** Leave "no target" for a fresh start, without the boxes that it was hiding. */
  reopen() {
    if (this.none) this.rows = [];
    this.none = false;
  }

  /** Add a box. A phrase that is waiting for one takes it; `beside` is the row that the person is working on. */
  add({ box, score = null, phrase }, beside) {
    this.reopen();
    const waiting = this.rows.filter((row) => !row.box);
    const unplaced = waiting.find((row) => row === beside) ?? waiting.find((row) => !phrase || row.phrase === phrase);
    if (unplaced) return Object.assign(unplaced, { box, score });
    phrase ??= (beside ?? this.rows.at(-1))?.phrase ?? this.view.expression;
    this.rows.push(this.row({ phrase, box, score }));
    return this.rows.at(-1);
  }

  /** Give the row another box. Its old one becomes the first ghost, or the last when cycling through them. */
  swap(row, ghost, { cycle = false } = {}) {
    const others = this.ghosts(row).filter((other) => !near(other.box, [ghost.box], 0.95));
    const old = row.box ? [{ box: row.box, score: row.score }] : [];
    Object.assign(row, { box: ghost.box, score: ghost.score, ghosts: cycle ? [...others, ...old] : [...old, ...others] });
  }

  /** Why the answer cannot be saved as it is, if it cannot. */
  get obstacle() {
    const unplaced = this.shown.find((row) => !row.box);
    if (unplaced) return `“${unplaced.phrase}” has no box yet. Draw one, or remove the phrase.`;
    if (!this.none && !this.rows.length)
      return `“${this.view.expression}” has no box. Draw one, or press X if nothing matches.`;
    return null;
  }
}
