// What needs a person, what is running, and the service's health.

import { offsetParam, param } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { counted, number } from "../../format.js";
import { badge } from "../../components/badge.js";
import { command } from "../../components/command.js";
import { control } from "../../components/control.js";
import { filters } from "../../components/navigation.js";
import { paged } from "../../components/paged.js";
import { empty } from "../../components/states.js";
import { toastFailure } from "../../components/toast.js";
import { refresh } from "../../signals.js";
import {
  STANDSTILLS,
  age,
  countsOf,
  kindOf,
  progress,
  reviewAddress,
  statusBadge,
  taskAddress,
  titleOf,
} from "../fanout.js";
import { healthTiles } from "./health.js";

const PAGE_SIZE = 30;

export const overview = {
  section: "Overview",
  reloadsOn: ["ended", "offset"],
  everyMs: 3000,
  title: () => "Overview",

  async load() {
    const ended = Boolean(param("ended"));
    return { ended, ...(await api.fanouts({ ended, offset: offsetParam() })) };
  },

  draw: ({ ended, items, next_offset: next }, health) => [
    h(
      "header.titled",
      h("h1", "Overview"),
      filters("Which fan-outs", [
        { text: "Current", href: "/ui/", current: !ended },
        { text: "Ended", href: "/ui/?ended=1", current: ended },
      ]),
    ),
    healthTiles(health),
    paged({
      items,
      next,
      size: PAGE_SIZE,
      draw: ended ? endedGroup : currentGroups,
      nothing: nothing(ended),
    }),
  ],
};

const endedGroup = (fanouts) => group("Ended", "plain", fanouts);

function currentGroups(fanouts) {
  const needing = fanouts.filter((fanout) => fanout.need);
  return [group("Needs you", "warn", needing), group("Running", "busy", fanouts.slice(needing.length))];
}

function group(heading, tone, fanouts) {
  const props = { key: heading, "aria-label": heading, "data-tone": tone };
  return fanouts.length > 0 && h("section.group", props, h("h2", heading), h("ul.rows", fanouts.map(row)));
}

function row(fanout) {
  const [stuck, failed] = [
    (fanout.counts.blocked ?? 0) - fanout.doubted + fanout.held,
    fanout.counts.failed ?? 0,
  ];
  return h(
    "li.fanout",
    { key: fanout.group_id },
    h(
      "div",
      h(
        "div.line.wraps",
        h("a.name", { href: `/ui/missions/${fanout.group_id}` }, titleOf(fanout)),
        statusBadge(fanout),
        fanout.doubted > 0 && badge("doubted", `${number(fanout.doubted)} doubted`),
        stuck > 0 && badge("blocked", `${number(stuck)} stuck`),
        fanout.need && failed > 0 && badge("failed", `${number(failed)} failed`),
        fanout.need === "ended_badly" && dismissButton(fanout),
      ),
      why(fanout),
      h(
        "p.muted",
        [kindOf(fanout), " · ", age(fanout), " · "],
        h("a", { href: `/ui/boards/${fanout.group_id}` }, counted(fanout.notes, "note")),
      ),
    ),
    progress(countsOf(fanout)),
  );
}

function why(fanout) {
  const { need, cause, paused, group_id: id } = fanout;
  const way = need === "no_coordinator" && command(`mission --resume ${id}`);
  if (need in STANDSTILLS) return [h("p.why", STANDSTILLS[need], paused && ` ${paused}`), way];
  if (!cause) return null;
  if (cause.is_doubted)
    return h("p.why", h("a", { href: reviewAddress(fanout, cause.id) }, cause.title), ": ", cause.reason);
  const link = h("a", { href: taskAddress(fanout, cause), "data-focus": ".chosen" }, cause.title);
  return h("p.why", link, fanout.counts.blocked ? " asks: " : " failed: ", cause.reason);
}

function dismissButton(fanout) {
  const onclick = () =>
    api.dismiss(fanout.group_id).then(refresh, (problem) => toastFailure(`Dismiss: ${problem.message}`));
  return control(".quiet", { onclick, title: "It stays under Ended" }, "Dismiss");
}

function nothing(ended) {
  if (ended)
    return empty(
      "No fan-out has ended",
      "A fan-out moves here when its mission or its root session has ended, and no task is open.",
    );
  return empty(
    "Nothing is running",
    "A job, a mission or any other fan-out appears here as soon as it starts. To watch one, run ",
    [h("code", "fanboard demo"), "."],
  );
}
