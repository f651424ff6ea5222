// The Analysis tab's source of data. Gradio runs this after the viewer's script, and gives it `element` and `server`.

// In a shadow root, Gradio's styles and the viewer's leave each other alone.
const root = element.querySelector("div").attachShadow({ mode: "open" });
const notice = h("p.panel.muted", { hidden: true });
const news = h("p.alert.news", { role: "status" });
root.append(h("style", {}, STYLE), h("div.viewer", {}, news, notice));
const viewer = new Viewer(root);
let shown = {};

async function ask(token, about, more) {
  const reply = await server.ask({ token, about, ...more });
  if (!reply?.packed) throw new Error(reply?.error ?? "The server cannot be reached.");
  return unpack(reply.packed);
}

const sourceOf = (token) => ({
  overview: () => ask(token, "overview"),
  cards: (cases) => ask(token, "cards", { cases }),
  trace: async (index) => (await ask(token, "trace", { cases: [index] }))[0],
  remark: (index, remark) => ask(token, "remark", { cases: [index], remark }),
  phrasesHint: "Press “Ground the true phrases”",
});

async function download(token) {
  const href = URL.createObjectURL(new Blob([await ask(token, "report")], { type: "text/html" }));
  h("a", { href, download: "lihe-report.html" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

watch("value", () => {
  const before = shown;
  shown = { ...props.value };
  if (shown.news) news.replaceChildren(shown.news, h("button", { onclick: () => news.replaceChildren() }, "Dismiss"));
  notice.textContent = shown.empty ?? "";
  notice.hidden = !shown.empty;
  viewer.element.hidden = !shown.token;
  if (shown.token && shown.token !== before.token) {
    viewer.load(sourceOf(shown.token), shown.against && shown.against !== before.against ? { page: "compare" } : {});
  }
  if (shown.download && shown.download !== before.download) download(shown.token).catch(viewer.fail);
});
