// What will not move until someone acts.

import { h } from "../../dom.js";
import { counted, number } from "../../format.js";
import { badge, nameOf } from "../../components/badge.js";
import { command } from "../../components/command.js";
import { prose } from "../../components/panel.js";
import { STANDSTILLS, reviewAddress } from "../fanout.js";
import { taskControls } from "./task-controls.js";
import { narrowing, taskLinks } from "./tasks.js";

export function needsYouPanel(work) {
  const [link, { fanout, needing, states }] = [taskLinks(), work];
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
  function rowsOf(state) {
    const shown = needing.filter((task) => task.state === state);
    return shown.length ? [...shown.map(row), more(state, states[state] - shown.length)] : [];
  }

  const rows = [
    standstill(work),
    states.doubted > 0 && doubted(fanout, states.doubted),
    ...["blocked", "failed", "held"].flatMap(rowsOf),
  ].filter(Boolean);
  const props = { "aria-label": "Needs you" };
  return rows.length > 0 && h("section.panel.needs-you", props, h("h2", "Needs you"), h("ul.flush", rows));
}

function why({ holds_up: waiting, held_by: cause, reason }, link) {
  return [
    waiting > 0 && h("b", `Holds up ${counted(waiting, "task")}. `),
    cause
      ? ["Held by ", h("a", link(cause), cause.title), ` (${nameOf(cause.state).toLowerCase()})`]
      : reason,
  ];
}

function more(state, count) {
  const text = `${number(count)} more ${state}`;
  return count > 0 && h("li", { key: state }, h("div.line", h("a", narrowing({ status: state }), text)));
}

function doubted(fanout, count) {
  return h(
    "li.stuck",
    { key: "doubted" },
    h(
      "div",
      h("div.line", badge("doubted"), h("b", `${counted(count, "change")} to review`)),
      h("p.muted", "A doubted change passed its check, but perhaps by a shortcut."),
    ),
    h("a.button", { href: reviewAddress(fanout), "aria-keyshortcuts": "r" }, "Review"),
  );
}

function standstill({ fanout: { group_id: id, kind, need, paused } }) {
  const start = kind === "job" ? `run --resume ${id}` : `runner --group ${id}`;
  const advice = {
    no_coordinator: ["To go on, run this with your options:", command(`mission --resume ${id}`)],
    no_runner: ["Start one with this, followed by its options and its program:", command(start)],
    paused: ["Resume it here if a runner is waiting. Otherwise run this with your options:", command(start)],
  };
  const shown = need in advice ? need : kind === "job" && paused && "paused";
  return shown && h("li", h("b", STANDSTILLS[shown]), prose(paused), h("p.muted", advice[shown]));
}
