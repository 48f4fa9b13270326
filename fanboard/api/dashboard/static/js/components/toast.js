// Says how an action went. Screen readers hear it too.

import { h, render } from "../dom.js";

const SHOWN_MS = 5000;

let shown = [];

function show(describe) {
  const dismiss = () => draw(shown.filter((each) => each !== element));
  const element = describe(dismiss);
  draw([...shown, element]);
  return dismiss;
}

function draw(elements) {
  shown = elements;
  render(document.getElementById("toast"), shown);
}

export function toast(message) {
  const dismiss = show(() => h("p", message));
  setTimeout(dismiss, SHOWN_MS);
}

/** It stays until it is dismissed, since the reader has moved on and may not be looking. */
export function toastFailure(message) {
  show((onclick) => h("p.failed", h("span", message), h("button", { onclick }, "Dismiss")));
}
