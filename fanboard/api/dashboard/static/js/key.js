// The operator's API key. It is never a cookie, so a request from another site cannot carry it.

const ITEM = "fanboard.key";

export const savedKey = () => localStorage.getItem(ITEM);
export const saveKey = (key) => localStorage.setItem(ITEM, key);
export const forgetKey = () => localStorage.removeItem(ITEM);

export function onKeyChangedElsewhere(listener) {
  addEventListener("storage", (event) => [ITEM, null].includes(event.key) && listener());
}

/** The key of a link that ends in `#key=...`, which is taken out of the address. */
export function takeKeyFromAddress() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key !== null) history.replaceState(history.state, "", location.pathname + location.search);
  return key;
}
