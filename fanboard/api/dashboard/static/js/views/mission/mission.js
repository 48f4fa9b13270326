// Who is doing what, and what is stuck. A job and a plain fan-out have this view too, less the rounds.

import { param } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { panel } from "../../components/panel.js";
import { empty } from "../../components/states.js";
import { noteRow } from "../board/note.js";
import { STATES, fanoutHeader, titleOf } from "../fanout.js";
import { loadLog } from "./log.js";
import { missionControls } from "./mission-controls.js";
import { needsYouPanel } from "./needs-you.js";
import { briefPanel, roundsPanel } from "./rounds.js";
import { LAYOUTS, subtasksPanel } from "./subtasks.js";
import { summaryPanel } from "./summary.js";
import { taskPanel } from "./task.js";
import { linkTasks } from "./tasks.js";
import { loadWork } from "./work.js";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

export const mission = {
  section: "Overview",
  reloadsOn: ["task", "attempt"],
  choices: { status: STATES, as: Object.keys(LAYOUTS) },
  title: ({ fanout }) => titleOf(fanout),

  async load(id) {
    const [work, details] = await Promise.all([loadWork(id), param("task") && loadChosen(id)]);
    // It may be older than those that the view holds.
    if (details?.task && !work.tasks.some((task) => task.id === details.task.id))
      work.tasks.unshift(details.task);
    return { ...work, tasks: linkTasks(work), details };
  },

  draw(work) {
    const { fanout, mission, tasks, notes } = work;
    return [
      fanoutHeader(fanout, "missions", mission && missionControls(mission)),
      tasks.size > 0 && summaryPanel(work),
      h(
        "div.columns.wide",
        h("div.stack", needsYouPanel(work), tasks.size ? subtasksPanel(work) : nothing()),
        h(
          "aside.stack",
          param("task")
            ? taskPanel(param("task"), work)
            : [mission && [briefPanel(mission), roundsPanel(mission)], notesPanel(notes, fanout)],
        ),
      ),
    ];
  },
};

/** A task that does not exist is said so in its own panel, and the rest of the view stays. */
async function loadChosen(id) {
  const taskId = param("task");
  // The service shows the latest attempt in place of one that it does not know. So does a mangled id.
  const attemptId = UUID.test(param("attempt")) ? param("attempt") : null;
  try {
    const details = await api.task(id, { task_id: taskId, attempt_id: attemptId });
    return { taskId, ...details, log: details.attempt && (await loadLog(details.attempt.id)) };
  } catch (problem) {
    if (["not_found", "invalid"].includes(problem.code)) return { taskId };
    throw problem;
  }
}

function notesPanel(notes, fanout) {
  return panel(
    "Latest notes",
    h(
      "ul.flush",
      notes.map((note) => noteRow(note, fanout)),
    ),
    h(
      "div.meta",
      notes.length ? h("a", { href: `/ui/boards/${fanout.group_id}` }, "See the whole board") : "None yet.",
    ),
  );
}

function nothing() {
  return empty("No tasks yet", "They appear here when the coordinator calls ", [
    h("code", "spawn_task"),
    ".",
  ]);
}
