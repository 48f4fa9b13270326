// Finding tasks: a search and a filter, over a list, a graph or a timeline.

import { param, withParams } from "../../address.js";
import { h } from "../../dom.js";
import { sum } from "../../format.js";
import { nameOf } from "../../components/badge.js";
import { filters, searchBox } from "../../components/navigation.js";
import { empty } from "../../components/states.js";
import { STATES } from "../fanout.js";
import { retryFailuresControl } from "./failure-controls.js";
import { graph } from "./graph.js";
import { list } from "./list.js";
import { timeline } from "./timeline.js";

export const LAYOUTS = { list, graph, timeline };

const FILTER_ORDER = [...new Set(["doubted", "blocked", "failed", "held", ...STATES])];

export function subtasksPanel(work) {
  const [{ found, layout, sought }, status] = [work, param("status")];
  const isAnyFound = status ? found[status] > 0 : sum(found) > 0;
  const mayRetry = found.failed > 1 && [undefined, "failed"].includes(status);
  return h(
    "section.panel.subtasks",
    { "aria-label": "Tasks" },
    h("div.titled", h("h2", "Tasks"), filters("Layout", Object.keys(LAYOUTS).map(layoutOption))),
    h(
      "div.toolbar",
      statusFilter(found, status),
      searchBox("Search tasks and their output"),
      mayRetry && retryFailuresControl(work, sought, "Retry all failed"),
    ),
    sought.cause && onlyOneCause(sought.cause),
    isAnyFound ? LAYOUTS[layout](work) : nothing(),
  );
}

const layoutOption = (layout) => ({
  text: nameOf(layout),
  href: withParams({ as: layout !== "list" && layout, offset: null }),
  current: layout === (param("as") ?? "list"),
});

function statusFilter(counts, current) {
  const option = (status, text, count) => ({
    text,
    count,
    href: withParams({ status, offset: null }),
    current: status === current,
  });
  const offered = FILTER_ORDER.filter((state) => counts[state] || state === current);
  return filters("Status", [
    option(undefined, "All", sum(counts)),
    ...offered.map((state) => option(state, nameOf(state), counts[state] ?? 0)),
  ]);
}

function onlyOneCause(id) {
  const showAll = h("a", { href: withParams({ cause: null, offset: null }) }, "Show all");
  return h("p.hint", "Only those that failed for the cause ", h("code", id), ". ", showAll);
}

function nothing() {
  const href = withParams({ q: null, status: null, cause: null, offset: null });
  return empty("No task matches", h("a", { href }, "Clear the search and filter"));
}
