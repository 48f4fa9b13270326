// Who is doing what, and what is stuck. A fan-out without a mission has this view too, less the rounds.

import { param } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { number } from "../../format.js";
import { panel } from "../../components/panel.js";
import { empty } from "../../components/states.js";
import { noteRow } from "../board/note.js";
import { fanoutHeader, progress, taskCount, titleOf } from "../fanout.js";
import { missionControls } from "./controls.js";
import { graph } from "./graph.js";
import { briefPanel, roundsPanel } from "./rounds.js";
import { stuckPanel } from "./stuck.js";
import { taskPanel } from "./task.js";
import { linkTasks } from "./tasks.js";
import { timeline } from "./timeline.js";

const LATEST_NOTES = 4;

export const mission = {
  section: "Overview",
  reloadsOn: ["task"],
  title: ({ fanout }) => titleOf(fanout),

  async load(id) {
    const [{ fanout, notes }, work] = await Promise.all([api.board(id), api.work(id)]);
    const tasks = linkTasks(work);
    const inFull = tasks.has(param("task")) && (await api.task(fanout.id, param("task")));
    return { fanout, notes, tasks, inFull, mission: work.mission, attempts: work.attempts };
  },

  draw({ fanout, notes, tasks, inFull, mission, attempts }) {
    const chosen = tasks.get(param("task"));
    return [
      fanoutHeader(fanout, "missions", mission && missionControls(mission)),
      h(
        "div.columns.wide",
        h(
          "div.stack",
          stuckPanel([...tasks.values()], fanout),
          tasks.size ? graphPanel(tasks, fanout) : nothing(),
          attempts.length > 0 && panel("Timeline", timeline(attempts, tasks)),
        ),
        h(
          "aside.stack",
          chosen && taskPanel(chosen, inFull.task_id === chosen.id ? inFull : {}, fanout, notes),
          mission && [briefPanel(mission), roundsPanel(mission)],
          notesPanel(notes, fanout),
        ),
      ),
    ];
  },
};

function graphPanel(tasks, fanout) {
  const cut = taskCount(fanout) > tasks.size ? `These are the latest ${number(tasks.size)}. ` : "";
  return panel(
    "Subtasks",
    progress(fanout),
    graph([...tasks.values()]),
    h("p.hint", cut, "Choose a subtask for its attempts and result. Arrow keys move between them."),
  );
}

function notesPanel(notes, fanout) {
  return panel(
    "Latest notes",
    h(
      "ul.flush",
      notes.slice(0, LATEST_NOTES).map((note) => noteRow(note, fanout)),
    ),
    h(
      "p.hint",
      notes.length ? h("a", { href: `/ui/boards/${fanout.id}` }, "See the whole board") : "None yet.",
    ),
  );
}

function nothing() {
  return empty("No subtasks yet", "They appear here when the coordinator calls ", [
    h("code", "spawn_task"),
    ".",
  ]);
}
