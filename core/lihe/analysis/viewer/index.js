// Which cases a number stands for. A filter is a facet's key and the names of one or more of its groups.

class CaseIndex {
  constructor(overview) {
    this.overview = overview;
    this.groups = new Map(Object.entries(overview.facets).map(([key, facet]) => [key, new Map(facet.groups)]));
  }

  title(key) {
    return this.overview.facets[key]?.title ?? key;
  }

  name(key, group) {
    if (key === "cause") return this.overview.causes[group]?.[0] ?? group;
    return key === "mended" ? (this.overview.stages[group]?.title ?? group) : group;
  }

  /** The cases that pass every filter and hold every word. */
  find({ part, filters, words, order }) {
    const { expressions, confidences } = this.overview;
    const all = [["part", part], ...filters];
    const passed = new Uint16Array(expressions.length);
    all.forEach(([key, ...names], before) => {
      for (const name of names) {
        let index = 0;
        for (const step of this.groups.get(key)?.get(name) ?? []) if (passed[(index += step)] === before) passed[index]++;
      }
    });
    const sought = words.toLowerCase().split(/\s+/).filter(Boolean);
    const holds = (index) => sought.every((word) => expressions[index].toLowerCase().includes(word));
    const found = [...passed.keys()].filter((index) => passed[index] === all.length && holds(index));
    const sign = { sure: -1, doubtful: 1 }[order];
    const rank = (index) => (confidences[index] === null ? 2 : sign * confidences[index]);
    return sign ? found.sort((a, b) => rank(a) - rank(b)) : found;
  }
}
