// Files and folders that are dropped on a tab.

import { visible } from "./dom.js";
import { hint } from "./notices.js";

const IN_ORDER = new Intl.Collator("en", { numeric: true });

/** `dropped` gets `{ name, file }`s. A name has the folders that it came in, and `file` is null if it cannot be read. */
export function onDrop(root, dropped) {
  const welcome = ({ dataTransfer }) => visible(root) && ["Files", "text/uri-list"].some((type) => dataTransfer.types.includes(type));
  addEventListener("dragover", (event) => {
    if (!welcome(event)) return;
    event.preventDefault();
    root.classList.add("dropping");
  });
  addEventListener("dragleave", (event) => event.relatedTarget || root.classList.remove("dropping"));
  addEventListener("drop", async (event) => {
    if (!welcome(event)) return;
    event.preventDefault();
    root.classList.remove("dropping");
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    if (!items.length) return hint("Links are not fetched. Save the file, and drop that.");
    // The items can be read only until this handler first waits.
    const found = items.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? filesIn(entry) : { file, name: file.name };
    });
    dropped((await Promise.all(found)).flat());
  });
}

async function filesIn(entry) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) return [{ name, file: await new Promise((resolve) => entry.file(resolve, () => resolve(null))) }];
  const [reader, found] = [entry.createReader(), []];
  // A reader hands out a hundred entries at a time, in no order.
  for (;;) {
    const entries = await new Promise((resolve) => reader.readEntries(resolve, () => resolve(null)));
    if (!entries) found.push({ name, file: null });
    if (!entries?.length) return found.flat(2).sort((first, second) => IN_ORDER.compare(first.name, second.name));
    found.push(await Promise.all(entries.map(filesIn)));
  }
}
