// Messages at the foot of the page. A problem stays until it is dealt with; a hint fades.

import { Refusal } from "./api.js";
import { h, iconButton } from "./dom.js";

const HINT_MILLISECONDS = 6000;
const shown = new Map();
export const tray = h("div", { class: "notices" });

export function dismiss(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}

function show(topic, kind, text, { lines = [], actions = {} }) {
  dismiss(topic);
  const close = () => shown.get(topic) === notice && dismiss(topic);
  const button = ([label, act]) => h("button", { onclick: () => (close(), attempt(act)) }, label);
  const list = lines.length > 0 && h("ul", {}, lines.map((line) => h("li", {}, line)));
  const notice = h(
    "div",
    { class: `notice ${kind}`, role: kind === "problem" ? "alert" : "status" },
    h("div", { class: "words" }, text, list),
    Object.entries(actions).map(button),
    iconButton("close", "Dismiss", close),
  );
  shown.set(topic, notice);
  tray.append(notice);
  return close;
}

/** A new notice replaces the last one of its topic. `actions` maps buttons' labels to functions. */
export const problem = (text, { topic = "general", ...options } = {}) => show(topic, "problem", text, options);

/** Stays until its topic is dismissed. */
export const working = (topic, text) => show(topic, "working", text, {});

export function hint(text, options = {}) {
  setTimeout(show("hint", "hint", text, options), HINT_MILLISECONDS * (options.actions ? 3 : 1));
}

/** Run something that calls the server, and show its refusal if there is one. */
export async function attempt(work) {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    problem(error.message, error.status === 401 ? { actions: { "Sign in": () => location.reload() } } : {});
  }
}
