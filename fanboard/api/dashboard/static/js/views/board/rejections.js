// What the gate turned away: whose notes, why, how often and when. Their text is never kept.

import * as api from "../../api.js";
import { h } from "../../dom.js";
import { counted, number, words } from "../../format.js";
import { moment } from "../../components/moment.js";
import { panel } from "../../components/panel.js";
import { empty } from "../../components/states.js";
import { fanoutHeader, titleOf } from "../fanout.js";
import { writer } from "./note.js";

export const rejections = {
  section: "Overview",
  reloadsOn: [],
  title: ({ fanout }) => `Rejections of ${titleOf(fanout)}`,
  load: api.rejections,
  draw: ({ fanout, rejections, writers, outages }) => [
    fanoutHeader(fanout, "rejections"),
    h(
      "div.columns",
      h("div.stack", fanout.rejections ? byWriter(writers, fanout) : nothing()),
      h("aside.stack", rejections.length > 0 && reasonsPanel(rejections), outages && outagesPanel(outages)),
    ),
  ],
};

const total = (tallies) => tallies.reduce((sum, { count }) => sum + count, 0);

function byWriter(writers, fanout) {
  const others = fanout.rejections - total(writers.flatMap(({ reasons }) => reasons));
  const row = ({ label, task, reasons }) =>
    h(
      "li.rejected",
      { key: label },
      h("div.line", writer(label, task, fanout), h("b", counted(total(reasons), "rejection"))),
      reasonsOfWriter(reasons),
    );
  return h(
    "section.stack",
    { "aria-label": "By writer" },
    writers.length > 0 && h("ul.rows", writers.map(row)),
    others > 0 && h("p.hint", `The writers of ${counted(others, "more rejection")} are not listed.`),
  );
}

export function reasonsOfWriter(reasons) {
  const row = ({ code, count, advice, last_at: lastAt }) =>
    h(
      "li",
      h("p", h("b", `${words(code)} × ${number(count)}`), h("span.muted", " · last ", moment(lastAt))),
      h("p.hint", advice),
    );
  return h("ul.related", reasons.map(row));
}

/** `tallies` come with the commonest first. Each opens to the advice that its writers were given. */
export function reasonsPanel(tallies) {
  const row = ({ code, count, advice }) =>
    h(
      "details.rejection",
      { key: code },
      h("summary", { "--share": count / tallies[0].count }, h("span", words(code)), h("b", number(count))),
      h("p.muted", advice),
    );
  return panel(
    "Rejections by reason",
    tallies.map(row),
    h("p.hint", tallies.length ? "A rejected note's text is never kept." : "No note has been rejected."),
  );
}

function outagesPanel({ count, last_at: lastAt }) {
  return panel(
    "No verdict",
    h("p", `The verifier did not answer ${counted(count, "time")}, last `, moment(lastAt), "."),
    h("p.hint", "That is not a rejection. The writer is told to send the note again."),
  );
}

function nothing() {
  return empty(
    "No note has been rejected",
    "If the gate turns one away, its writer and the reason show here.",
  );
}
