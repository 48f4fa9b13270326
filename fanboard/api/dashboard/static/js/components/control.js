// Buttons that change something. Only an admin's key is shown them.

import { h } from "../dom.js";

let allowed = false;

export function allowControls(allow) {
  allowed = allow;
}

export const control = (selector, props, text) => allowed && h(`button${selector}`, props, text);

/** A double click, or an Enter that is held, would press whatever button the first press has put there. */
export function ignoreSecondPresses() {
  function ignore(event) {
    const isSecond = event.detail > 1 || (event.repeat && event.key === "Enter");
    if (!isSecond || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  }

  for (const type of ["click", "keydown"]) addEventListener(type, ignore, { capture: true });
}
