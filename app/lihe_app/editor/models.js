// Whether the models have loaded, and on which device.

import { get, post } from "./api.js";

const POLL_MILLISECONDS = 700;

class Models extends EventTarget {
  status = { state: "loading", text: "Loading the models" };

  get ready() {
    return this.status.state === "ready";
  }

  async watch(request = get("models")) {
    clearTimeout(this.timer);
    const status = await request.catch(() => this.status);
    if (status.state === "loading") this.timer = setTimeout(() => this.watch(), POLL_MILLISECONDS);
    if (JSON.stringify(status) === JSON.stringify(this.status)) return;
    this.status = status;
    this.dispatchEvent(new Event("change"));
  }

  retry() {
    return this.watch(post("models"));
  }
}

export const models = new Models();
models.watch();
