import { h } from "../../dom.js";
import { number, words } from "../../format.js";
import { panel } from "../../components/panel.js";

/** `rejections` come with the commonest first. Each opens to the advice that its writers were given. */
export function rejectionsPanel(rejections) {
  const row = ({ code, count, advice }) =>
    h(
      "details.rejection",
      { key: code },
      h("summary", { "--share": count / rejections[0].count }, h("span", words(code)), h("b", number(count))),
      h("p.muted", advice),
    );
  return panel(
    "Rejections",
    rejections.map(row),
    h(
      "p.hint",
      rejections.length
        ? "Only counts are kept, never a rejected note's text."
        : "No note has been rejected.",
    ),
  );
}
