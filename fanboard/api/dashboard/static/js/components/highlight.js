import { h } from "../dom.js";

const MAX_MARKS = 200;

const literal = (text) => text.replaceAll(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** `text`, with each occurrence of `phrase` marked, whatever its case. */
export const highlight = (text, phrase) => (phrase ? marked(text, literal(phrase)) : text);

const wholeNumbered = (word) => literal(word) + (/\d$/.test(word) ? "(?!\\d)" : "");

/** `text`, with each of the query's words marked. Unless `anyPart`, `svc2` is no part of `svc20`. */
export function highlightWords(text, query, { anyPart = false } = {}) {
  const patterns = query?.match(/\S+/g)?.map(anyPart ? literal : wholeNumbered);
  return patterns ? marked(text, patterns.join("|")) : text;
}

function marked(text, pattern) {
  const parts = text.split(new RegExp(`(${pattern})`, "iu"));
  const first = parts.slice(0, 2 * MAX_MARKS).map((part, index) => (index % 2 ? h("mark", part) : part));
  return [first, parts.slice(2 * MAX_MARKS).join("")];
}
