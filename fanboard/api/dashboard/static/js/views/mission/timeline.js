// Every attempt as a bar, from its start to its end or to now.

import { param } from "../../address.js";
import { now } from "../../clock.js";
import { h } from "../../dom.js";
import { span } from "../../format.js";
import { tabStopAmong, walkLinks } from "../../components/arrows.js";
import { nameOf, toneOf } from "../../components/badge.js";
import { pagedHere } from "../../components/paged.js";
import { empty } from "../../components/states.js";
import { taskLinks } from "./tasks.js";

const PAGE_SIZE = 100;
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

export const secondsOf = (run) => ((Date.parse(run.ended_at) || now()) - Date.parse(run.created_at)) / 1000;

export function timeline(tasks) {
  const bars = tasks
    .flatMap((task) => task.runs.map((run) => ({ task, run, start: Date.parse(run.created_at) })))
    .sort((one, other) => one.start - other.start);
  const nothing = empty("No attempts yet", "A bar appears when a worker starts on a task.");
  return pagedHere({ items: bars, size: PAGE_SIZE, draw: lanes, nothing });
}

/** The axis spans the attempts of this page. */
function lanes(bars) {
  const [link, present] = [taskLinks(), now()];
  const tabindex = tabStopAmong(bars, (bar) => bar.task.id === param("task"));
  const endOf = ({ run }) => Date.parse(run.ended_at) || present;
  const [first, last] = [bars[0].start, Math.max(...bars.map(endOf))];
  const share = (ms) => `${((100 * ms) / (last - first || 1)).toFixed(1)}%`;

  function lane(bar) {
    const { task, run, start } = bar;
    const state = run.ended_at ? (run.ending ?? run.status) : task.state;
    return h(
      "a.lane",
      { ...link(task), key: run.id, tabindex: tabindex(bar), title: `${nameOf(state)}: ${task.title}` },
      h("code", run.label),
      h("span.goal", task.shortTitle),
      h("span.track", {
        "data-tone": toneOf(state),
        "--start": share(start - first),
        "--length": share(endOf(bar) - start),
      }),
      h("span.length", span(secondsOf(run))),
    );
  }

  return [
    h("div.axis", h("span", TIME.format(first)), h("span", last === present ? "now" : TIME.format(last))),
    h("div", { role: "group", "aria-label": "Attempts", onkeydown: walkLinks }, bars.map(lane)),
  ];
}
