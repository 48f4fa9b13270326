// Who is doing what, and what is stuck. A mission, a job and a plain fan-out each add their own panels.

import { param } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { panel } from "../../components/panel.js";
import { empty } from "../../components/states.js";
import { noteRow } from "../board/note.js";
import { STATES, fanoutHeader, taskCount, titleOf } from "../fanout.js";
import { causesPanel } from "../job/causes.js";
import { jobPanels } from "../job/panels.js";
import { fanoutControls } from "./fanout-controls.js";
import { loadLog } from "./log.js";
import { needsYouPanel } from "./needs-you.js";
import { briefPanel, roundsPanel } from "./rounds.js";
import { LAYOUTS, subtasksPanel } from "./subtasks.js";
import { summaryPanel } from "./summary.js";
import { taskPanel } from "./task.js";
import { loadWork } from "./work.js";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

export const mission = {
  section: "Overview",
  reloadsOn: ["task", "attempt", "q", "cause", "status", "as", "offset"],
  choices: { status: STATES, as: Object.keys(LAYOUTS) },
  title: ({ fanout }) => titleOf(fanout),

  async load(id) {
    const [work, details] = await Promise.all([loadWork(id), param("task") && loadChosen(id)]);
    return { ...work, details };
  },

  draw(work) {
    const { fanout, mission, job, notes } = work;
    const [chosen, hasTasks] = [param("task"), taskCount(fanout) > 0];
    const panels = () => [
      job && jobPanels(work),
      mission && [briefPanel(mission), roundsPanel(mission)],
      notesPanel(notes, fanout),
    ];
    return [
      fanoutHeader(fanout, "missions", fanoutControls(work)),
      hasTasks && summaryPanel(work),
      h(
        "div.columns.wide",
        h(
          "div.stack",
          needsYouPanel(work),
          job && causesPanel(work),
          hasTasks ? subtasksPanel(work) : nothing(),
        ),
        h("aside.stack", chosen ? taskPanel(chosen, work) : panels()),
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
