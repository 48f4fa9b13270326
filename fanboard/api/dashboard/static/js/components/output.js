// What a program printed. It opens at the line that names the trouble, or else at its end.

import { h } from "../dom.js";
import { prose } from "./panel.js";

export const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]|\r(?=\n)/g;

/** `trouble` is how that line starts, without its indent. */
export function output(text, trouble) {
  const lines = text.replaceAll(TERMINAL_CODES, "").split("\n");
  const at = trouble ? lines.findIndex((line) => line.trim().startsWith(trouble)) : -1;
  const parts =
    at < 0
      ? lines.join("\n")
      : [lines.slice(0, at).join("\n"), h("mark", lines[at]), lines.slice(at + 1).join("\n")];
  return h("pre.output", { key: at, tabindex: 0, onmount: scrollToMark }, parts);
}

/** Why something ended. If it goes on to quote a command, such as the suite, that is shown as output. */
export function account(text) {
  const at = text?.indexOf("\n$ ") ?? -1;
  return at < 0 ? prose(text) : [prose(text.slice(0, at)), output(text.slice(at + 1))];
}

/** Only the box scrolls, and not the page. */
export function scrollToMark(box) {
  const mark = box.querySelector("mark");
  box.scrollTop = mark ? mark.offsetTop - box.clientHeight / 2 : box.scrollHeight;
}
