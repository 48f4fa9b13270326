// The tenant's schedules, each with its next time and its latest runs.

import * as api from "../api.js";
import { secondsSince } from "../clock.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { badge } from "../components/badge.js";
import { exactly, moment } from "../components/moment.js";
import { empty } from "../components/states.js";
import { countsOf, progress, statusBadge } from "./fanout.js";

// Beat looks every five seconds, so a time that has only just passed is not yet late.
const LATE_SECONDS = 15;

export const schedules = {
  section: "Schedules",
  reloadsOn: [],
  everyMs: 3000,
  title: () => "Schedules",
  load: api.schedules,
  draw: ({ schedules }) => [
    h("header.heading", h("h1", "Schedules"), h("p.muted", "Jobs that start on a cron line.")),
    schedules.length ? h("ul.rows", schedules.map(row)) : nothing(),
  ],
};

function row(schedule) {
  const { name, cron, zone, tasks, needs_check: needsCheck, merge_into: branch, error } = schedule;
  return h(
    "li.fanout.schedule",
    { key: name },
    h(
      "div",
      h("div.line", h("b.name", name), error && badge("failed", "Cannot start")),
      h(
        "div.meta",
        h("span", h("code", cron), ` ${zone}`),
        h("span", counted(tasks, "task")),
        needsCheck && h("span", "Needs a check"),
        branch && h("span", "Lands on ", h("code", branch)),
      ),
      h(error ? "p.error" : "p.muted", error ?? nextRun(schedule)),
    ),
    schedule.runs.length
      ? h("ul.runs", { "aria-label": "Latest runs" }, schedule.runs.map(run))
      : h("p.muted", "It has not run yet."),
  );
}

function nextRun({ next_times: [next], last_run: last }) {
  if (secondsSince(next) < LATE_SECONDS) return [`Next run ${exactly(next)}, `, moment(next)];
  const why = last?.is_going ? "It starts when the last is over." : "Check that beat is running.";
  return [`A run was due ${exactly(next)}, `, moment(next), `. ${why}`];
}

function run(fanout) {
  const { group_id: id, created_at: startedAt } = fanout;
  return h(
    "li",
    { key: id },
    h("div.line", h("a", { href: `/ui/missions/${id}` }, exactly(startedAt)), statusBadge(fanout)),
    progress(countsOf(fanout)),
  );
}

function nothing() {
  return empty("No schedules yet", "Start a job every night with ", h("code", "fanboard schedule add"), ".");
}
