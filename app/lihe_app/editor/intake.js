// Photos coming in: chosen, dropped or pasted. One bad file never costs the others.

import { Refusal, upload, visit } from "./api.js";
import { counted, visible } from "./dom.js";
import { onDrop } from "./drops.js";
import { dismiss, hint, problem, working } from "./notices.js";

/** `added(photo, previous)` is called for each photo, with the one of its batch that came before it. */
export function takePhotos(root, chooser, added) {
  let lastBatch = Promise.resolve();
  const take = (files) => (lastBatch = lastBatch.then(() => send(files, added)));
  const takeLoose = (files) => take([...files].map((file) => ({ file, name: file.name })));

  chooser.addEventListener("change", () => {
    takeLoose(chooser.files);
    chooser.value = "";
  });
  addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData;
    // Office programs put a picture of copied text beside the text itself.
    if (!visible(root) || !files.length || (event.target.matches?.("input") && types.includes("text/plain"))) return;
    event.preventDefault();
    takeLoose(files);
  });

  // A folder also holds notes and the system's hidden files. A file that is dropped by itself is always tried.
  const suffixes = chooser.accept.split(",");
  const isPhoto = (name) => !name.includes("/.") && suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));
  onDrop(root, (files) => {
    const photos = files.filter(({ name, file }) => !file || !name.includes("/") || isPhoto(name));
    if (photos.length) take(photos);
    else hint("The folder has no photos.");
  });
}

async function send(files, added) {
  const [total, refused] = [files.length, []];
  let previous;
  dismiss("refused");
  for (const [index, { file, name }] of files.entries()) {
    working("adding", total > 1 ? `Adding photo ${index + 1} of ${total}…` : "Adding the photo…");
    try {
      if (!file) throw new Refusal("the browser cannot read it.");
      if (file.size > visit.max_bytes) throw new Refusal(`the file is over the limit of ${visit.max_bytes / 1e6} MB.`);
      const photo = await upload(file, name);
      added(photo, previous);
      previous = photo;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refused.push(error.message.startsWith(name) ? error.message : `${name}: ${error.message}`);
    }
  }
  dismiss("adding");
  if (!refused.length) return;
  const summary = total > 1 ? `${counted(total - refused.length, "photo")} added, ${refused.length} refused.` : "The photo was not added.";
  problem(summary, { topic: "refused", lines: refused });
}
