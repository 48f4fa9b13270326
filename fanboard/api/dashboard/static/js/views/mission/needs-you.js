// What will not move until someone acts.

import { withParams } from "../../address.js";
import { h } from "../../dom.js";
import { counted, number } from "../../format.js";
import { badge, nameOf } from "../../components/badge.js";
import { retryAllControl, taskControls } from "./task-controls.js";
import { canBeUnblocked, firstCauses, isOpen, taskLinks } from "./tasks.js";

const SHOWN_A_STATE = 3;

export function needsYouPanel(work) {
  const link = taskLinks();
  const needing = [...work.tasks.values()].filter((task) => needsAPerson(task, work.fanout));
  const row = (task) =>
    h(
      "li.stuck",
      { key: task.id },
      h(
        "div",
        h("div.line", badge(task.state), h("a.name", link(task), task.title)),
        h("p.why.muted", why(task, link)),
      ),
      taskControls(task, work, { onlyToGoOn: true }),
    );
  const [blocked, failed, held] = ["blocked", "failed", "held"].map((state) =>
    needing.filter((task) => task.state === state),
  );
  const rows = [
    work.fanout.need === "paused" && paused(work.fanout),
    work.fanout.need === "no_runner" && noRunner(work.fanout),
    ...[blocked, failed, held].flatMap((tasks) => [...tasks.slice(0, SHOWN_A_STATE).map(row), more(tasks)]),
  ].filter(Boolean);
  if (!rows.length) return null;
  return h(
    "section.panel.needs-you",
    { "aria-label": "Needs you" },
    h("div.titled", h("h2", "Needs you"), failed.length > 1 && retryAllControl(work)),
    h("ul.flush", rows),
  );
}

/** A coordinator sees to its own failures, unless it has left them. Nothing sees to a job's. */
function needsAPerson(task, { kind, need }) {
  return task.state === "failed" ? kind === "job" || need === "stalled" : canBeUnblocked(task);
}

function why(task, link) {
  const [cause, ...others] = firstCauses(task);
  const waiting = task.blocks.filter(isOpen).length;
  return [
    waiting > 0 && h("b", `Holds up ${counted(waiting, "task")}. `),
    cause
      ? ["Held by ", h("a", link(cause), cause.title), ` (${nameOf(cause.state).toLowerCase()})`]
      : task.reason,
    others.length > 0 && ` and ${others.length} more`,
  ];
}

function more(tasks) {
  if (tasks.length <= SHOWN_A_STATE) return null;
  const { state } = tasks[0];
  const href = withParams({ status: state, q: null, as: null, offset: null });
  const text = `${number(tasks.length - SHOWN_A_STATE)} more ${state}`;
  return h("li", { key: state }, h("div.line", h("a", { href, "data-focus": "#list-offset" }, text)));
}

function paused({ group_id: id }) {
  const [report, resume] = ["report", "resume"].map((verb) => h("code", `fanboard ${verb} ${id}`));
  return h("li", h("b", "The job is paused."), h("p.muted", report, " says why, and ", resume, " lifts that."));
}

function noRunner({ group_id: id, kind }) {
  const command = kind === "job" ? `fanboard run --resume ${id}` : `fanboard runner --group ${id}`;
  return h(
    "li",
    h("b", "Tasks are ready, and no runner has taken one for a minute."),
    h("p.muted", "Start one with ", h("code", command), ", followed by its options and its program."),
  );
}
