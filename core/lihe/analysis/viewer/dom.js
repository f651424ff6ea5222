// The viewer's files are joined into one script, in the order that report.py lists. Text only ever becomes text nodes.

const maker =
  (namespace) =>
  (selector, attributes, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const node = document.createElementNS(`http://www.w3.org/${namespace}`, tag);
    node.classList.add(...classes);
    for (const [name, value] of Object.entries(attributes ?? {})) {
      if (typeof value === "function") node[name] = value;
      else if (value != null && value !== false) node.setAttribute(name, value);
    }
    node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
    return node;
  };
/** `h("td.number", {title}, ...children)` */
const h = maker("1999/xhtml");
const svg = maker("2000/svg");

const whole = (number) => number.toLocaleString("en");
const tenths = (number) => number.toFixed(1);
const signed = (number) => (number < 0 ? "−" : "+") + tenths(Math.abs(number));
const percent = (share) => `${Math.round(100 * share)}%`;
const plural = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const span = ({ low, high }, format = tenths) => (low === null ? "too few photos" : `${format(low)} to ${format(high)}`);
const muted = (...children) => h("span.muted", {}, children);
const hint = (...children) => h("p.muted", {}, children);
const panel = (title, ...children) => h("section.panel", { "aria-label": title }, h("h2", {}, title), children);

/** `rows` are lists of cells, or ready `tr` elements. */
function table(headings, rows) {
  const cells = (tag, contents) => contents.filter((cell) => cell !== false).map((cell) => h(tag, {}, cell));
  const body = rows.map((row) => (Array.isArray(row) ? h("tr", {}, cells("td", row)) : row));
  return h("table", {}, h("thead", {}, h("tr", {}, cells("th", headings))), h("tbody", {}, body));
}

/** `options` are pairs of a value and its text. */
function menu(label, options, chosen, choose) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { "aria-label": label, onchange: (event) => choose(event.target.value) }, items);
}

/** The reverse of `pack` in report.py. */
function unpack(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
