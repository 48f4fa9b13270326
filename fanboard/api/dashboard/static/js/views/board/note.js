// One note, with its evidence and the way to retract it.

import * as api from "../../api.js";
import { secondsSince } from "../../clock.js";
import { h } from "../../dom.js";
import { countdown } from "../../format.js";
import { badge } from "../../components/badge.js";
import { confirmAction } from "../../components/dialog.js";
import { disclosure } from "../../components/disclosure.js";
import { highlight } from "../../components/highlight.js";
import { moment } from "../../components/moment.js";
import { facts, verbatim } from "../../components/panel.js";
import { hasCoordinator } from "../fanout.js";

const RESULT_PARTS = /^outcome\s*=(.*?)\|\s*evidence\s*=(.*)\|\s*risk\s*=(.*)$/is;
const ENDING_SECONDS = 30;

const secondsLeft = (note) => (note.expires_at ? -secondsSince(note.expires_at) : Infinity);

/** A claim lapses on time, without waiting for the next answer. */
export const statusOf = (note) =>
  note.status === "active" && secondsLeft(note) <= 0 ? "expired" : note.status;

export function noteRow(note, fanout, query) {
  const status = statusOf(note);
  const active = status === "active";
  return h(
    "li.note",
    { key: note.id, "data-type": note.type, "data-status": status },
    content(note, query),
    h(
      "div.meta",
      h("span.type", note.type),
      h("code", `n${note.id}`),
      h("code", highlight(note.writer_label, query)),
      moment(note.created_at),
      note.key && h("code.key", { title: "The claim's key" }, highlight(note.key, query)),
      active ? note.expires_at && timer(secondsLeft(note)) : badge(status),
      note.corrects && h("span", `Corrects n${note.corrects}`),
      note.corrected_by && h("span", `Corrected by n${note.corrected_by}`),
      note.older_than && h("span", `Older than commit ${note.older_than.slice(0, 7)}`),
      note.grounded &&
        h("span.grounded", { title: "The verifier checked it against its evidence" }, "Grounded"),
    ),
    note.ref && evidence(note, fanout),
    active && hasCoordinator(fanout) && retractButton(note, fanout),
  );
}

function content(note, query) {
  const parts = note.type === "RESULT" && RESULT_PARTS.exec(note.content);
  if (!parts) return h("p.content", highlight(note.content, query));
  const [outcome, check, risk] = parts.slice(1).map((part) => highlight(part.trim(), query));
  return [h("p.content.outcome", outcome), facts({ Check: check, Risk: risk })];
}

function timer(seconds) {
  const tone = seconds < ENDING_SECONDS ? "bad" : "warn";
  return h("span.badge", { role: "timer", "data-tone": tone }, `${countdown(seconds)} left`);
}

function evidence(note, fanout) {
  const load = () => api.tool(fanout.id, "expand_note", { note_id: note.id });
  return disclosure(`note ${note.id}`, "Evidence", load, ({ detail }) => verbatim(detail));
}

function retractButton(note, fanout) {
  const onclick = () =>
    confirmAction({
      heading: `Retract n${note.id}?`,
      quote: note.content,
      effect: "It leaves the board, and every member is told. This cannot be undone.",
      verb: "Retract",
      danger: true,
      act: () => api.tool(fanout.id, "retract_note", { note_id: note.id }),
      done: `Retracted n${note.id}.`,
    });
  return h("button.quiet", { onclick, "aria-label": `Retract n${note.id}` }, "Retract");
}
