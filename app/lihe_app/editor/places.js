// Going from one tab to something in another. A place is written as in an address: "item=7", "photo=DIGEST", "audit".

const TABS = { item: "label", photo: "label", audit: "review" };
const pending = new Map(); // a tab's script runs only once the tab has been opened
const listeners = new Map();

const tabButton = (tab) => document.querySelector(`#tabs [role=tab][aria-controls=${tab}]`);
export const showTab = (tab) => tabButton(tab)?.click();

/** Go to the place. False if there is none such. */
export function go(place) {
  const [kind, value] = place.split("=");
  if (!Object.hasOwn(TABS, kind)) return false;
  showTab(TABS[kind]);
  if (listeners.has(TABS[kind])) listeners.get(TABS[kind])(kind, value);
  else pending.set(TABS[kind], [kind, value]);
  return true;
}

export function onArrival(tab, arrived) {
  listeners.set(tab, arrived);
  if (pending.has(tab)) arrived(...pending.get(tab));
}

/** Put the place in the address, so that a reload comes back to it. */
export function remember(place) {
  const hash = place ? `#${place}` : "";
  if (location.hash !== hash) history.replaceState(null, "", location.pathname + location.search + hash);
}
