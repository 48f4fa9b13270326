// Every attempt as a bar, from its start to its end or to now.

import { now } from "../../clock.js";
import { h } from "../../dom.js";
import { span } from "../../format.js";
import { walkLinks } from "../../components/arrows.js";
import { nameOf, toneOf } from "../../components/badge.js";
import { taskLinks } from "./tasks.js";

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

export function timeline(attempts, tasks) {
  const [link, present] = [taskLinks(), now()];
  const bars = attempts
    .filter((attempt) => tasks.has(attempt.task_id))
    .map((attempt) => ({
      attempt,
      start: Date.parse(attempt.created_at),
      end: attempt.ended_at ? Date.parse(attempt.ended_at) : present,
    }));
  if (!bars.length) return null;
  const [first, last] = [bars[0].start, Math.max(...bars.map((bar) => bar.end))];
  const share = (ms) => `${((100 * ms) / (last - first || 1)).toFixed(1)}%`;

  function row({ attempt, start, end }, index) {
    const task = tasks.get(attempt.task_id);
    const state = attempt.ended_at ? attempt.status : task.state;
    return h(
      "a.lane",
      { ...link(task), key: attempt.id, tabindex: index ? -1 : 0, title: `${nameOf(state)}: ${task.goal}` },
      h("code", attempt.label),
      h("span.goal", task.goal),
      h("span.track", {
        "data-tone": toneOf(state),
        "--start": share(start - first),
        "--length": share(end - start),
      }),
      h("span.length", span((end - start) / 1000)),
    );
  }

  return [
    h("div.axis", h("span", TIME.format(first)), h("span", last === present ? "now" : TIME.format(last))),
    h("div.capped", { role: "group", "aria-label": "Attempts", onkeydown: walkLinks }, bars.map(row)),
  ];
}
