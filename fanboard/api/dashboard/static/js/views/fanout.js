// How a fan-out is named and summed up, in the overview and at the head of its own views.

import { h } from "../dom.js";
import { counted, number, sum } from "../format.js";
import { badge, nameOf, toneOf } from "../components/badge.js";
import { moment } from "../components/moment.js";
import { tabs } from "../components/navigation.js";

/** What a task can be shown as: its status, or a case of one. */
export const STATES = [
  "done",
  "queued",
  "checking",
  "running",
  "ready",
  "delayed",
  "todo",
  "doubted",
  "blocked",
  "held",
  "failed",
  "cancelled",
];

/** The needs that are no task's. */
export const STANDSTILLS = {
  paused: "The job is paused.",
  no_coordinator: "No process runs this mission.",
  no_runner: "Tasks are ready, and no runner has taken one for a minute.",
};

export const titleOf = (fanout) =>
  fanout.title?.trim() || fanout.mission?.goal || `Fan-out ${fanout.group_id.slice(0, 8)}`;
export const kindOf = ({ mission, kind }) =>
  ({ mission: "Mission", research: "Research run", job: "Job", fanout: "Fan-out" })[mission?.kind ?? kind];
export const taskCount = (fanout) => sum(fanout.counts);
export const countsOf = ({ counts, held, doubted }) => ({
  ...counts,
  held,
  doubted,
  todo: (counts.todo ?? 0) - held,
  blocked: (counts.blocked ?? 0) - doubted,
});

export const taskAddress = (fanout, task) => `/ui/missions/${fanout.group_id}?task=${task.id}`;
export const reviewAddress = (fanout, taskId) =>
  `/ui/review/${fanout.group_id}${taskId ? `?task=${taskId}` : ""}`;
export const topicAddress = (name) => `/ui/topics/notes?${new URLSearchParams({ name })}`;

/** The page acts as the root session, which can touch the board only until it ends. */
export const hasCoordinator = (fanout) => fanout.status === "active";

export function statusBadge({ mission, kind, need, paused, counts, ended_at: endedAt, ...root }) {
  const status = mission?.status ?? root.status;
  if (paused || status === "paused") return badge("paused");
  if (need === "no_coordinator") return badge("blocked", "No coordinator");
  if (need === "stalled") return badge("failed", "Stalled");
  if (need === "no_runner") return badge("blocked", "No runner");
  // A job's root fails unless every task is done, even if the others were only cancelled.
  if (kind === "job" && status === "failed" && counts.cancelled && !counts.failed)
    return badge("cancelled", counts.done ? "Partly cancelled" : "Cancelled");
  return !endedAt && status !== "active" ? badge("running", "Work left") : badge(status);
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
    tabs(
      "This fan-out",
      [
        tab("missions", "Tasks", taskCount(fanout)),
        (current === "review" || fanout.doubted > 0) && tab("review", "Review", fanout.doubted),
        tab("boards", "Board", fanout.notes),
        tab("rejections", "Rejections", fanout.rejections),
      ].filter(Boolean),
    ),
  );
}
