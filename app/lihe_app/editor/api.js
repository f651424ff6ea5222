// Calls to the server. A call either returns its answer or throws a Refusal whose message can be shown.

export class Refusal extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

async function call(path, options) {
  let response, answer;
  try {
    response = await fetch(`/studio/api/${path}`, options);
    answer = await response.json();
  } catch {
    if (!response || response.ok) throw new Refusal("The server cannot be reached.");
  }
  if (response.ok) return answer;
  throw new Refusal(answer?.detail ?? `The server failed (${response.status}). Its log says why.`, response.status);
}

export const get = (path) => call(path);
export const remove = (path) => call(path, { method: "DELETE" });
export const post = (path, body = {}, options = {}) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), ...options });
export const upload = (file, name) => call(`photos?name=${encodeURIComponent(name)}`, { method: "POST", body: file });

export const photoUrl = (photo, size) => `/studio/photos/${size}/${photo.digest}`;

/** Who is looking, and what this server offers. */
export const visit = await get("visit");
