// How far a fan-out has got, and what that has taken.

import { now } from "../../clock.js";
import { h } from "../../dom.js";
import { compact, dollars, duration, number } from "../../format.js";
import { facts } from "../../components/panel.js";
import { countsOf, progress, taskCount } from "../fanout.js";

export function summaryPanel({ fanout, tasks, spent, merge_into: branch }) {
  const all = [...tasks.values()];
  const [done, checked] = [fanout.counts.done ?? 0, all.filter((task) => task.checked).length];
  const isWhole = all.length >= taskCount(fanout);
  const seconds = ((Date.parse(fanout.ended_at) || now()) - Date.parse(fanout.created_at)) / 1000;
  return h(
    "section.panel.summary",
    { "aria-label": "Progress" },
    facts({
      Done: `${number(done)} of ${number(taskCount(fanout))}`,
      Checked: isWhole && checked > 0 && number(checked),
      Time: duration(seconds),
      Tokens: spent.tokens !== null && compact(spent.tokens),
      Cost: spent.cost !== null && dollars(spent.cost),
      "Lands on": branch,
    }),
    progress(isWhole ? countByState(all) : countsOf(fanout)),
  );
}

export function countByState(tasks) {
  const counts = {};
  for (const { state } of tasks) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}
