// Every attempt as a bar, from its start to its end or to now.

import { now } from "../../clock.js";
import { h } from "../../dom.js";
import { span } from "../../format.js";
import { tabStopAmong, walkLinks } from "../../components/arrows.js";
import { nameOf, toneOf } from "../../components/badge.js";
import { paged } from "../../components/paged.js";
import { empty } from "../../components/states.js";
import { shortTitles, taskLinks } from "./tasks.js";

const PAGE_SIZE = 100;
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

export function timeline({ tasks, attempts, next_offset: next }) {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const bars = attempts.map((run) => ({
    task: byId.get(run.task_id),
    run,
    start: Date.parse(run.created_at),
  }));
  const nothing = empty("No attempts yet", "A bar appears when a worker starts on a task.");
  return paged({ items: bars, next, size: PAGE_SIZE, draw: () => lanes(bars, shortTitles(tasks)), nothing });
}

/** The axis spans the attempts of this page. */
function lanes(bars, titles) {
  const [link, present] = [taskLinks(), now()];
  const tabindex = tabStopAmong(bars, ({ task, run }) => link(task, run)["aria-current"]);
  const endOf = ({ run }) => Date.parse(run.ended_at) || present;
  const [first, last] = [bars[0].start, Math.max(...bars.map(endOf))];
  const share = (ms) => `${((100 * ms) / (last - first || 1)).toFixed(1)}%`;

  function lane(bar) {
    const { task, run, start } = bar;
    const state = run.ended_at ? (run.ending ?? run.status) : task.state;
    return h(
      "a.lane",
      { ...link(task, run), key: run.id, tabindex: tabindex(bar), title: `${nameOf(state)}: ${task.title}` },
      h("code", run.label),
      h("span.goal", titles.get(task.id)),
      h("span.track", {
        "data-tone": toneOf(state),
        "--start": share(start - first),
        "--length": share(endOf(bar) - start),
      }),
      h("span.length", span((endOf(bar) - start) / 1000)),
    );
  }

  return [
    h("div.axis", h("span", TIME.format(first)), h("span", last === present ? "now" : TIME.format(last))),
    h("div", { role: "group", "aria-label": "Attempts", onkeydown: walkLinks }, bars.map(lane)),
  ];
}
