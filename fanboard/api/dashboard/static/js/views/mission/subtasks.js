// Finding tasks: a search and a filter, over a list, a graph or a timeline.

import { param, withParams } from "../../address.js";
import { h } from "../../dom.js";
import { number } from "../../format.js";
import { nameOf } from "../../components/badge.js";
import { patternOf } from "../../components/highlight.js";
import { filters, searchBox } from "../../components/navigation.js";
import { empty } from "../../components/states.js";
import { STATES, taskCount } from "../fanout.js";
import { graph } from "./graph.js";
import { list } from "./list.js";
import { countByState } from "./summary.js";
import { timeline } from "./timeline.js";

/** Each is given the tasks that were found, and all of them. */
export const LAYOUTS = { list, graph, timeline };

// A phone shows only the first few.
const FILTER_ORDER = [...new Set(["blocked", "failed", "held", ...STATES])];

export function subtasksPanel({ fanout, tasks }) {
  const [all, status, layout] = [[...tasks.values()], param("status"), param("as") ?? "list"];
  const matching = all.filter(searchFor(param("q")));
  const found = matching.filter((task) => task.state === (status ?? task.state));
  return h(
    "section.panel.subtasks",
    { "aria-label": "Tasks" },
    h("div.titled", h("h2", "Tasks"), filters("Layout", Object.keys(LAYOUTS).map(layoutOption(layout)))),
    h("div.toolbar", statusFilter(matching, status), searchBox("Search tasks")),
    found.length ? LAYOUTS[layout](found, all) : nothing(),
    taskCount(fanout) > all.length &&
      h("p.hint", `These are ${number(all.length)}: the blocked, failed and running, then the latest.`),
  );
}

/** Every word must be in a task's name, goal or reason, or be its id or the label of one of its attempts. */
function searchFor(query = "") {
  const words = query.toLowerCase().match(/\S+/g) ?? [];
  const patterns = words.map((word) => new RegExp(patternOf(word), "iu"));
  return (task) => {
    const text = words.length > 0 && [task.name, task.goal, task.reason].join("\n").toLowerCase();
    const names = (word) => task.id === word || task.runs.some((run) => run.label === word);
    return words.every((word, index) => patterns[index].test(text) || names(word));
  };
}

const layoutOption = (current) => (layout) => ({
  text: nameOf(layout),
  href: withParams({ as: layout !== "list" && layout, offset: null }),
  current: layout === current,
});

function statusFilter(tasks, current) {
  const counts = countByState(tasks);
  const option = (status, text, count) => ({
    text,
    count,
    href: withParams({ status, offset: null }),
    current: status === current,
  });
  const offered = FILTER_ORDER.filter((state) => counts[state] || state === current);
  return filters("Status", [
    option(undefined, "All", tasks.length),
    ...offered.map((state) => option(state, nameOf(state), counts[state] ?? 0)),
  ]);
}

function nothing() {
  const href = withParams({ q: null, status: null, offset: null });
  return empty("No task matches", h("a", { href }, "Clear the search and filter"));
}
