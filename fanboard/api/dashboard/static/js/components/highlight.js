import { h } from "../dom.js";

const MAX_MARKS = 200;

/** `text`, with each occurrence of `query` marked, whatever its case. */
export function highlight(text, query) {
  if (!query) return text;
  const literal = query.replaceAll(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const parts = text.split(new RegExp(`(${literal})`, "iu"));
  const marked = parts.slice(0, 2 * MAX_MARKS).map((part, index) => (index % 2 ? h("mark", part) : part));
  return [marked, parts.slice(2 * MAX_MARKS).join("")];
}
