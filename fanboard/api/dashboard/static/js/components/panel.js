import { h } from "../dom.js";

export const panel = (heading, ...content) =>
  h("section.panel", { key: heading, "aria-label": heading }, h("h2", heading), content);

/** A list of terms, without those whose value is empty. */
export const facts = (entries) =>
  h(
    "dl.facts",
    Object.entries(entries).map(
      ([term, value]) => value && h("div", { key: term }, h("dt", term), h("dd", value)),
    ),
  );

/** A text of several lines, or nothing if there is none. */
export const prose = (text) => text && h("p.prose", text);

/** Preformatted text. It may scroll, so the keyboard can reach it. */
export const verbatim = (...text) => h("pre", { tabindex: 0 }, text);
