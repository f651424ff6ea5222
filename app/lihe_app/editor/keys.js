// The keyboard. Shortcuts go to whichever editor is on screen, wherever the focus is, except while typing.

import { composing, visible } from "./dom.js";

const PLAIN = {
  enter: "accept",
  n: "arm",
  w: "arm",
  a: "previous",
  d: "next",
  s: "skip",
  f: "flag",
  r: "runnerUp",
  x: "none",
  l: "similar",
  k: "keepOnly",
  e: "editPhrase",
  delete: "remove",
  backspace: "remove",
  escape: "cancel",
  0: "fit",
  "+": "zoomIn",
  "=": "zoomIn",
  "-": "zoomOut",
  "/": "type",
  "?": "help",
};
const WITH_CONTROL = { enter: "accept", s: "save", z: "undo", y: "redo", a: "selectAll" };
const WHILE_TYPING = new Set(["accept", "save"]); // with Control
const REPEATING = new Set(["undo", "redo", "zoomIn", "zoomOut"]);
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

/** The key's letter. On a layout without Latin letters, that of its place on the keyboard. */
const nameOf = (event) => (/^[^\0-\x7f]$/.test(event.key) && event.code.match(/^(?:Key|Digit)(.)$/)?.[1]) || event.key;

export function listenForKeys(editor) {
  const { root, gestures, stage } = editor;
  const holdSpace = (held) => stage.element.classList.toggle("panning", (gestures.spaceHeld = held));
  addEventListener("keyup", (event) => event.key === " " && holdSpace(false));
  addEventListener("blur", () => holdSpace(false));

  addEventListener("keydown", (event) => {
    if (!event.key || !visible(root) || composing(event) || event.altKey || document.querySelector("dialog[open]")) return;
    const key = nameOf(event).toLowerCase();
    const control = event.ctrlKey || event.metaKey;
    let command = (control ? WITH_CONTROL : PLAIN)[key];
    if (command === "undo" && event.shiftKey) command = "redo";

    if (event.target.matches("input, select, textarea")) {
      if (key !== "escape" && !(control && WHILE_TYPING.has(command))) return;
      editor.focus();
      if (key === "escape") return;
    }
    // A button that was reached with Tab keeps its own keys.
    if (event.target.matches("button, a") && !control && (key === "enter" || key === " " || key in ARROWS)) return;

    if (key === " ") holdSpace(true);
    else if (key in ARROWS) editor.run("nudge", ARROWS[key], { far: event.shiftKey, resize: control, amend: event.repeat });
    else if (key === "tab") {
      if (event.target !== stage.element || !editor.step(event.shiftKey ? -1 : 1)) return;
    } else if (!control && /^[1-9]$/.test(key)) editor.run("give", Number(key) - 1);
    else if (!command) return;
    else if (!event.repeat || REPEATING.has(command)) editor.run(command);
    event.preventDefault();
  });

  // After a click with the mouse, Enter must save and not press the same button again.
  addEventListener("click", (event) => {
    const clicked = event.composedPath().find((node) => node.matches?.("button, [type=checkbox]"));
    if (!clicked || !visible(root) || document.querySelector("dialog[open]")) return;
    const focused = document.activeElement;
    if (focused === document.body || (event.detail > 0 && focused === clicked)) editor.focus();
  });
}
