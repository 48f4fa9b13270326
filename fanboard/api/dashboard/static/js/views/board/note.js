// One note, with its evidence and the way to remove it.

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
import { hasCoordinator, taskAddress, topicAddress } from "../fanout.js";

const RESULT_PARTS = /^outcome\s*=(.*?)\|\s*evidence\s*=(.*)\|\s*risk\s*=(.*)$/is;
const ENDING_SECONDS = 30;
const REMEMBERED_TYPES = ["FACT", "FAIL"];

const secondsLeft = (note) => (note.expires_at ? -secondsSince(note.expires_at) : Infinity);

/** A claim lapses on time, without waiting for the next answer. */
export const statusOf = (note) =>
  note.status === "active" && secondsLeft(note) <= 0 ? "expired" : note.status;

/** In a topic's own view, `fanout` has only its `topic`, and a note brings its evidence with it. */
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
      note.corrects && otherNote("Corrects", note.corrects, fanout),
      note.corrected_by && otherNote("Corrected by", note.corrected_by, fanout),
      note.older_than && h("span", `Older than commit ${shortCommit(note.older_than)}`),
      note.grounded &&
        h("span.verified", { title: "The verifier checked it against its evidence" }, "Grounded"),
    ),
    note.ref && (active || !note.origin) && evidence(note, fanout),
    active && removeButton(note, fanout),
  );
}

/** A writer's label, which leads to its task if it has one. */
export function writer(label, task, fanout) {
  if (!task) return h("code", label);
  const link = { href: taskAddress(fanout, task), title: task.title, "data-focus": ".chosen" };
  return h("a.writer", link, h("code", label), h("span", task.title));
}

function otherNote(relation, id, { group_id: groupId, topic }) {
  const search = groupId ? `/ui/boards/${groupId}?` : `${topicAddress(topic)}&`;
  return h("a", { href: `${search}q=n${id}` }, `${relation} n${id}`);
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
    fanout.group_id
      ? (await api.evidence(fanout.group_id, { note_id: note.id })).detail
      : (note.evidence ?? "None was kept.");
  return disclosure(`note ${note.id}`, "Evidence", load, verbatim);
}

/** A coordinator can retract its own board's notes. What a topic remembers can be forgotten at any time. */
function removeButton(note, fanout) {
  const { group_id: groupId, topic } = fanout;
  if (!note.origin && hasCoordinator(fanout)) {
    const effect = "It leaves the board, and every member is told.";
    return button(note, "Retract", "Retracted", effect, () => api.retract(groupId, { note_id: note.id }));
  }
  const effect = "Its text leaves the topic and each of its boards, and whoever has read it is told.";
  const forget = () => api.forget({ topic, note_id: note.id });
  return topic && REMEMBERED_TYPES.includes(note.type) && button(note, "Forget", "Forgot", effect, forget);
}

function button({ id, content }, verb, done, effect, remove) {
  const onclick = () =>
    confirmAction({
      heading: `${verb} n${id}?`,
      describe: () => [h("blockquote", content), h("p.muted", `${effect} This cannot be undone.`)],
      verb,
      danger: true,
      act: () => remove().then(() => `${done} n${id}.`),
    });
  return control(".quiet", { onclick, "aria-label": `${verb} n${id}` }, verb);
}
