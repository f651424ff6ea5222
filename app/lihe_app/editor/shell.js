// What surrounds every tab: the name, the models' state, unsaved edits, the person signed in, and links to items.

import { visit } from "./api.js";
import { counted, h, percent } from "./dom.js";
import * as drafts from "./drafts.js";
import { models } from "./models.js";
import { attempt, dismiss, problem, tray } from "./notices.js";
import { go } from "./places.js";

const device = h("span", { role: "status", "aria-label": "Models" });
const unsaved = h("button", { class: "chip warn", title: "Edits kept in this browser. Click to open them.", onclick: openDraft });
const signOut = h("form", { method: "post", action: "/studio/sign-out" }, h("bdi", {}, visit.user), h("button", {}, "Sign out"));
const brand = h("div", { class: "brand" }, h("img", { src: "/studio/static/logo.svg", alt: "" }), "LIHE Studio");
const mode = { team: signOut, demo: h("span", { class: "chip accent" }, "Demo") }[visit.mode];
document.body.append(h("div", { id: "shell" }, brand, h("div", { class: "corner" }, unsaved, device, mode), tray));

function showModels() {
  const { state, text, done, total } = models.status;
  const words = { ready: text, failed: "The models did not load", loading: total ? `${text} ${percent(done / total)}` : `${text}…` };
  Object.assign(device, { textContent: words[state], title: state === "ready" ? `The models run on: ${text}` : text, className: `device ${state}` });
  if (state !== "failed") return dismiss("models");
  problem(`${text} You can still draw and save boxes.`, { topic: "models", actions: { "Try again": () => attempt(() => models.retry()) } });
}

function showDrafts() {
  const { length } = drafts.ids();
  Object.assign(unsaved, { hidden: !length, textContent: counted(length, "unsaved item") });
}

function openDraft() {
  const places = drafts.ids().map((id) => `item=${id}`);
  go(places[(places.indexOf(location.hash.slice(1)) + 1) % places.length]);
}

models.addEventListener("change", showModels);
drafts.changes.addEventListener("change", showDrafts);
showModels();
showDrafts();

window.lihe = { openItem: (id) => go(`item=${id}`) };
addEventListener("hashchange", () => go(location.hash.slice(1)));
addEventListener("click", (event) => {
  const link = event.composedPath().find((node) => node.matches?.("a[href^='#']"));
  const plain = !event.ctrlKey && !event.metaKey && !event.shiftKey;
  if (link && plain && go(link.getAttribute("href").slice(1))) event.preventDefault();
});
