// How a fan-out is named and summed up, in the overview and at the head of its own views.

import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { badge, nameOf, toneOf } from "../components/badge.js";
import { moment } from "../components/moment.js";
import { tabs } from "../components/navigation.js";

/** What a task can be shown as: its status, or a case of one. */
export const STATES = [
  "done",
  "checking",
  "running",
  "ready",
  "delayed",
  "todo",
  "blocked",
  "held",
  "failed",
  "cancelled",
];

export const titleOf = (fanout) =>
  fanout.title?.trim() || fanout.mission?.goal || `Fan-out ${fanout.group_id.slice(0, 8)}`;
export const kindOf = ({ mission, kind }) =>
  ({ mission: "Mission", research: "Research run", job: "Job", fanout: "Fan-out" })[mission?.kind ?? kind];
export const taskCount = (fanout) => Object.values(fanout.counts).reduce((sum, count) => sum + count, 0);
export const countsOf = ({ counts, held }) => ({ ...counts, held, todo: (counts.todo ?? 0) - held });

export const taskAddress = (fanout, task) => `/ui/missions/${fanout.group_id}?task=${task.id}`;
export const topicAddress = (name) => `/ui/topics/notes?${new URLSearchParams({ name })}`;

/** The page acts as the root session, which can touch the board only until it ends. */
export const hasCoordinator = (fanout) => fanout.status === "active";

export function statusBadge(fanout) {
  const status = fanout.mission?.status ?? fanout.status;
  if (status !== "paused" && fanout.need === "stalled") return badge("failed", "Stalled");
  if (fanout.need === "paused") return badge("blocked", "Paused");
  if (fanout.need === "no_runner") return badge("blocked", "No runner");
  const outlived = !fanout.ended_at && !["active", "paused"].includes(status);
  return outlived ? badge("running", "Work left") : badge(status);
}

export function age(fanout) {
  return fanout.ended_at ? ["ended ", moment(fanout.ended_at)] : ["started ", moment(fanout.created_at)];
}

/** `counts` are by state. */
export function progress(counts) {
  const present = STATES.filter((state) => counts[state] > 0);
  const toned = (state) => ({ key: state, "data-tone": toneOf(state) });
  return h(
    "div.progress",
    h(
      "div.bar",
      present.map((state) => h("span", { ...toned(state), "--share": counts[state] })),
    ),
    h(
      "ul.legend",
      present.map((state) =>
        h("li", toned(state), `${number(counts[state])} ${nameOf(state).toLowerCase()}`),
      ),
      !present.length && h("li", "No tasks yet"),
    ),
  );
}

export function fanoutHeader(fanout, current, ...controls) {
  const tab = (view, text, count) => ({
    text,
    count,
    href: `/ui/${view}/${fanout.group_id}`,
    current: view === current,
  });
  return h(
    "header.heading",
    h(
      "div.titled",
      h(
        "div",
        h("div.line", h("h1", titleOf(fanout)), statusBadge(fanout)),
        h(
          "p.muted",
          [kindOf(fanout), " · ", counted(taskCount(fanout), "task"), " · ", age(fanout)],
          fanout.topic && [" · topic\u00a0", h("a", { href: topicAddress(fanout.topic) }, fanout.topic)],
          !hasCoordinator(fanout) && fanout.kind !== "job" && " · its coordinator has ended",
        ),
      ),
      h("div.actions", controls),
    ),
    tabs("This fan-out", [
      tab("missions", "Tasks", taskCount(fanout)),
      tab("boards", "Board", fanout.notes),
      tab("rejections", "Rejections", fanout.rejections),
    ]),
  );
}
