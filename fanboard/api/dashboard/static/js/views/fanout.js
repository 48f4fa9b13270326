// How a fan-out is named and summed up, in the overview and at the head of its own two views.

import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { badge, nameOf, toneOf } from "../components/badge.js";
import { moment } from "../components/moment.js";
import { tabs } from "../components/navigation.js";

const ORDER = ["done", "running", "ready", "todo", "blocked", "held", "failed", "cancelled"];

export const titleOf = (fanout) =>
  fanout.title?.trim() || fanout.mission?.goal || `Fan-out ${fanout.id.slice(0, 8)}`;
export const kindOf = ({ mission }) =>
  mission ? { mission: "Mission", research: "Research run" }[mission.kind] : "Fan-out";
export const taskCount = (fanout) => Object.values(fanout.tasks).reduce((sum, count) => sum + count, 0);

/** The page acts as the root session, which can touch the board only until it ends. */
export const hasCoordinator = (fanout) => fanout.status === "active";

export function statusBadge(fanout) {
  const status = fanout.mission?.status ?? fanout.status;
  const outlived = !fanout.ended_at && !["active", "paused"].includes(status);
  return outlived ? badge("running", "Work left") : badge(status);
}

export function age(fanout) {
  return fanout.ended_at ? ["ended ", moment(fanout.ended_at)] : ["started ", moment(fanout.created_at)];
}

export function progress({ tasks, held }) {
  const counts = { ...tasks, held, todo: (tasks.todo ?? 0) - held };
  const present = ORDER.filter((status) => counts[status] > 0);
  const toned = (status) => ({ key: status, "data-tone": toneOf(status) });
  return h(
    "div.progress",
    h(
      "div.bar",
      present.map((status) => h("span", { ...toned(status), "--share": counts[status] })),
    ),
    h(
      "ul.legend",
      present.map((status) =>
        h("li", toned(status), `${number(counts[status])} ${nameOf(status).toLowerCase()}`),
      ),
      !present.length && h("li", "No subtasks yet"),
    ),
  );
}

export function fanoutHeader(fanout, current, ...controls) {
  const tab = (view, text, count) => ({
    text,
    count,
    href: `/ui/${view}/${fanout.id}`,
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
          [kindOf(fanout), " · ", counted(taskCount(fanout), "subtask"), " · ", age(fanout)],
          !hasCoordinator(fanout) && " · its coordinator has ended",
        ),
      ),
      h("div.actions", controls),
    ),
    tabs("This fan-out", [
      tab("boards", "Board", fanout.notes),
      tab("missions", fanout.mission ? "Mission" : "Subtasks", taskCount(fanout)),
    ]),
  );
}
