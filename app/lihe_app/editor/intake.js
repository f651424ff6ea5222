// Photos coming in: chosen, dropped or pasted. One bad file never costs the others.

import { Refusal, upload, visit } from "./api.js";
import { counted, visible } from "./dom.js";
import { dismiss, hint, problem, working } from "./notices.js";

/** `added(photo, previous)` is called for each photo, with the one of its batch that came before it. */
export function takePhotos(root, chooser, added) {
  let lastBatch = Promise.resolve();
  const take = (files, refused = []) => (lastBatch = lastBatch.then(() => send(files, refused, added)));

  chooser.addEventListener("change", () => {
    take([...chooser.files]);
    chooser.value = "";
  });
  addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData;
    // Office programs put a picture of copied text beside the text itself.
    if (!visible(root) || !files.length || (event.target.matches?.("input") && types.includes("text/plain"))) return;
    event.preventDefault();
    take([...files]);
  });

  const carriesPhotos = ({ dataTransfer }) => visible(root) && ["Files", "text/uri-list"].some((type) => dataTransfer.types.includes(type));
  addEventListener("dragover", (event) => {
    if (!carriesPhotos(event)) return;
    event.preventDefault();
    root.classList.add("dropping");
  });
  addEventListener("dragleave", (event) => event.relatedTarget || root.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    if (!carriesPhotos(event)) return;
    event.preventDefault();
    root.classList.remove("dropping");
    const entries = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    if (!entries.length) return hint("Links are not fetched. Save the photo, or copy and paste it.");
    const folders = entries.map((entry) => entry.webkitGetAsEntry()).filter((entry) => entry?.isDirectory);
    const files = entries.filter((entry) => !entry.webkitGetAsEntry()?.isDirectory).map((entry) => entry.getAsFile());
    take(files, folders.map(({ name }) => `${name}: this is a folder. Drop its photos, or import it in the Data tab.`));
  });
}

async function send(files, refused, added) {
  const total = files.length + refused.length;
  let previous;
  dismiss("refused");
  for (const [index, file] of files.entries()) {
    working("adding", total > 1 ? `Adding photo ${index + 1} of ${files.length}…` : "Adding the photo…");
    try {
      if (file.size > visit.max_bytes) throw new Refusal(`the file is over the limit of ${visit.max_bytes / 1e6} MB.`);
      const photo = await upload(file);
      added(photo, previous);
      previous = photo;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refused.push(error.message.startsWith(file.name) ? error.message : `${file.name}: ${error.message}`);
    }
  }
  dismiss("adding");
  if (!refused.length) return;
  const summary = total > 1 ? `${counted(total - refused.length, "photo")} added, ${refused.length} refused.` : "The photo was not added.";
  problem(summary, { topic: "refused", lines: refused });
}
