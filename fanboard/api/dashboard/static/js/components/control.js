// Buttons that change something. Only an admin's key is shown them.

import { h } from "../dom.js";

let allowed = false;

export function allowControls(allow) {
  allowed = allow;
}

export const control = (selector, props, text) => allowed && h(`button${selector}`, props, text);

/** By its second click a double click would press whatever button the first has put under the pointer. */
export function ignoreSecondClicks() {
  function ignore(event) {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  }

  addEventListener("click", ignore, { capture: true });
}
