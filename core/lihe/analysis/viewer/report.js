// The report's source of data: what was packed into its own file.

const packed = JSON.parse(document.getElementById("data").textContent);
const chunks = new Map();
const photoOf = unpack(packed.photoOf);

async function packedCard(index) {
  const number = Math.floor(index / packed.chunkSize);
  if (!chunks.has(number)) chunks.set(number, unpack(packed.chunks[number]));
  const card = (await chunks.get(number))[index % packed.chunkSize];
  const photo = packed.photos[(await photoOf)[index]];
  const url = photo && `data:image/jpeg;base64,${photo}`;
  return { ...card, small: url, large: url, editor: packed.editor && card.item !== null && packed.editor + card.item };
}

function addressed() {
  try {
    return { ...START, ...JSON.parse(decodeURIComponent(location.hash.slice(1))) };
  } catch {
    return START;
  }
}

const viewer = new Viewer(document.querySelector("main"), (address) => {
  history.pushState(null, "", address);
  return viewer.show(addressed());
});
addEventListener("popstate", () => viewer.show(addressed()));
viewer.load(
  {
    overview: () => unpack(packed.overview),
    cards: (indices) => Promise.all(indices.map(packedCard)),
    trace: async (index) => packed.traces[index] && unpack(packed.traces[index]),
    phrasesHint: "Add --true-phrases",
    omitted: packed.omitted,
  },
  addressed(),
);
