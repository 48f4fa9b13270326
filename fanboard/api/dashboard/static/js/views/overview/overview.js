// The service's health, and the tenant's fan-outs.

import { offsetParam, param } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { counted } from "../../format.js";
import { badge } from "../../components/badge.js";
import { filters, pager } from "../../components/navigation.js";
import { empty } from "../../components/states.js";
import { age, kindOf, progress, statusBadge, titleOf } from "../fanout.js";
import { healthTiles, loadHealth } from "./health.js";

const PAGE_SIZE = 30;

export const overview = {
  section: "Overview",
  reloadsOn: ["ended", "offset"],
  everyMs: 3000,
  title: () => "Overview",

  async load() {
    const ended = Boolean(param("ended"));
    const [fanouts, health] = await Promise.all([api.fanouts(ended, offsetParam()), loadHealth()]);
    return { ended, fanouts, health };
  },

  draw: ({ ended, fanouts, health }) => [
    h("header.heading", h("h1", "Overview")),
    healthTiles(health),
    h(
      "div.toolbar",
      h("h2", "Fan-outs and missions"),
      filters("Which fan-outs", [
        { text: "Running", href: "/ui/", current: !ended },
        { text: "Ended", href: "/ui/?ended=1", current: ended },
      ]),
    ),
    fanouts.items.length ? h("ul.rows", fanouts.items.map(row)) : nothing(ended),
    pager(fanouts.next_offset, PAGE_SIZE),
  ],
};

function row(fanout) {
  const stuck = (fanout.tasks.blocked ?? 0) + fanout.held;
  const [board, mission] = [`/ui/boards/${fanout.id}`, `/ui/missions/${fanout.id}`];
  return h(
    "li.fanout",
    { key: fanout.id },
    h(
      "div",
      h(
        "div.line",
        h("a.name", { href: fanout.mission ? mission : board }, titleOf(fanout)),
        statusBadge(fanout),
        stuck > 0 && h("a", { href: mission }, badge("blocked", `${stuck} stuck`)),
      ),
      h(
        "p.muted",
        kindOf(fanout),
        " · ",
        age(fanout),
        " · ",
        h("a", { href: board }, counted(fanout.notes, "note")),
      ),
    ),
    progress(fanout),
  );
}

function nothing(ended) {
  if (ended)
    return empty(
      "No fan-out has ended",
      "A fan-out moves here when its mission or its root session has ended, and no subtask is open.",
    );
  return empty(
    "Nothing is running",
    "A fan-out appears here as soon as a session spawns a worker or starts a mission. To watch one, run ",
    [h("code", "fanboard demo"), "."],
  );
}
