// One note, with its evidence and the way to retract it.

import * as api from "../../api.js";
import { secondsSince } from "../../clock.js";
import { h } from "../../dom.js";
import { countdown, shortCommit } from "../../format.js";
import { badge } from "../../components/badge.js";
import { control } from "../../components/control.js";
import { confirmAction } from "../../components/dialog.js";
import { disclosure } from "../../components/disclosure.js";
import { highlightWords } from "../../components/highlight.js";
import { moment } from "../../components/moment.js";
import { facts, verbatim } from "../../components/panel.js";
import { hasCoordinator, taskAddress } from "../fanout.js";

const RESULT_PARTS = /^outcome\s*=(.*?)\|\s*evidence\s*=(.*)\|\s*risk\s*=(.*)$/is;
const ENDING_SECONDS = 30;

const secondsLeft = (note) => (note.expires_at ? -secondsSince(note.expires_at) : Infinity);

/** A claim lapses on time, without waiting for the next answer. */
export const statusOf = (note) =>
  note.status === "active" && secondsLeft(note) <= 0 ? "expired" : note.status;

/** A topic's note has no `fanout`, and brings its evidence with it. */
export function noteRow(note, fanout, query) {
  const status = statusOf(note);
  const active = status === "active";
  return h(
    "li.note",
    { key: note.id, "data-type": note.type, "data-status": status },
    content(note, query),
    note.corrected_content && h("p.was", "Was: ", h("s", note.corrected_content)),
    h(
      "div.meta",
      h("span.type", note.type),
      h("code", `n${note.id}`),
      writer(note.writer_label, note.task, fanout),
      moment(note.created_at),
      note.origin && h("span", `From ${note.origin}`),
      note.key && h("code.key", { title: "The claim's key" }, highlightWords(note.key, query)),
      active ? note.expires_at && timer(secondsLeft(note)) : badge(note.corrected_by ? "corrected" : status),
      note.corrects && otherNote("Corrects", note.corrects, note, fanout),
      note.corrected_by && otherNote("Corrected by", note.corrected_by, note, fanout),
      note.older_than && h("span", `Older than commit ${shortCommit(note.older_than)}`),
      note.grounded &&
        h("span.verified", { title: "The verifier checked it against its evidence" }, "Grounded"),
    ),
    note.ref && evidence(note, fanout),
    active && fanout && !note.origin && hasCoordinator(fanout) && retractButton(note, fanout),
  );
}

/** A writer's label, which leads to its task if it has one. */
export function writer(label, task, fanout) {
  if (!task) return h("code", label);
  const link = { href: taskAddress(fanout, task), title: task.title, "data-focus": ".chosen" };
  return h("a.writer", link, h("code", label), h("span", task.title));
}

function otherNote(relation, id, note, fanout) {
  const text = `${relation} n${id}`;
  return fanout && !note.origin
    ? h("a", { href: `/ui/boards/${fanout.group_id}?q=n${id}` }, text)
    : h("span", text);
}

function content(note, query) {
  const parts = note.type === "RESULT" && RESULT_PARTS.exec(note.content);
  if (!parts) return h("p.content", highlightWords(note.content, query));
  const [outcome, check, risk] = parts.slice(1).map((part) => highlightWords(part.trim(), query));
  return [h("p.content.outcome", outcome), facts({ Check: check, Risk: risk })];
}

function timer(seconds) {
  const tone = seconds < ENDING_SECONDS ? "bad" : "warn";
  return h("span.badge", { role: "timer", "data-tone": tone }, `${countdown(seconds)} left`);
}

function evidence(note, fanout) {
  const load = async () =>
    fanout
      ? (await api.evidence(fanout.group_id, { note_id: note.id })).detail
      : (note.evidence ?? "None was kept.");
  return disclosure(`note ${note.id}`, "Evidence", load, verbatim);
}

function retractButton(note, fanout) {
  const onclick = () =>
    confirmAction({
      heading: `Retract n${note.id}?`,
      describe: () => [
        h("blockquote", note.content),
        h("p.muted", "It leaves the board, and every member is told. This cannot be undone."),
      ],
      verb: "Retract",
      danger: true,
      act: () => api.retract(fanout.group_id, { note_id: note.id }).then(() => `Retracted n${note.id}.`),
    });
  return control(".quiet", { onclick, "aria-label": `Retract n${note.id}` }, "Retract");
}
