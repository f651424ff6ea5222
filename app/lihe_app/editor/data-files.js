// The files of an import: chosen or dropped, and uploaded once however many dry runs come first.

import { Refusal } from "./api.js";
import { counted } from "./dom.js";
import { onDrop } from "./drops.js";

const AT_ONCE = 4;

export class Files {
  constructor(root, parts, dropped) {
    this.parts = parts;
    for (const [button, input] of [[parts.pickFiles, parts.files], [parts.pickFolder, parts.folder]]) {
      button.addEventListener("click", () => input.click());
      input.addEventListener("change", () => {
        this.add([...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name })));
        input.value = "";
      });
    }
    parts.clear.addEventListener("click", () => this.clear());
    onDrop(root, (files) => {
      dropped();
      this.add(files);
    });
    this.clear();
  }

  clear() {
    // Not randomUUID, which a page has only on loopback or with HTTPS.
    const token = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
    Object.assign(this, { token, chosen: [], unsent: [] });
    this.add([]);
  }

  add(files) {
    this.chosen = this.chosen.concat(files);
    const { length } = this.chosen;
    const megabytes = this.chosen.reduce((sum, { file }) => sum + (file?.size ?? 0), 0) / 1e6;
    const size = megabytes.toLocaleString("en", { maximumFractionDigits: 1 });
    const chosen = length === 1 ? this.chosen[0].name : `${counted(length, "file")}, ${size} MB`;
    this.parts.picked.textContent = length ? chosen : "Drop files or folders here";
    this.parts.clear.hidden = !length;
  }

  /** Upload what the server lacks, and give the upload's token. A file that is refused goes into `unsent`. */
  async send(progress) {
    const { token, chosen } = this;
    const due = [...chosen.entries()].filter(([, { sent }]) => !sent);
    const queue = due.values();
    let [done, stopped] = [0, false];
    this.unsent = [];
    const work = async () => {
      for (const [number, entry] of queue) {
        const reason = await upload(token, number, entry).catch((error) => ((stopped = true), Promise.reject(error)));
        if (stopped) return;
        if (reason) this.unsent.push({ file: entry.name, where: "", reason });
        entry.sent = !reason;
        progress((done += 1), due.length);
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    return token;
  }
}

/** Gives the reason if this one file is refused. Throws if no file can be sent. */
async function upload(token, number, { file, name }) {
  let response;
  try {
    if (file) response = await fetch(`/studio/api/data/upload?${new URLSearchParams({ token, number, name })}`, { method: "POST", body: file });
  } catch {
    if (await file.slice(0, 1).arrayBuffer().catch(() => false)) throw new Refusal("The server cannot be reached.");
  }
  if (!response) return "the browser cannot read the file. If it has changed, choose it again.";
  if (response.ok) return null;
  const { detail = `The server failed (${response.status}). Its log says why.` } = await response.json().catch(() => ({}));
  if (response.status === 413) return detail;
  throw new Refusal(detail, response.status);
}
