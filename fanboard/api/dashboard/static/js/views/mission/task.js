// The chosen subtask in full.

import { withParams } from "../../address.js";
import { h } from "../../dom.js";
import { json } from "../../format.js";
import { badge } from "../../components/badge.js";
import { moment } from "../../components/moment.js";
import { facts, verbatim } from "../../components/panel.js";
import { noteRow } from "../board/note.js";
import { taskControls } from "./controls.js";
import { taskLinks } from "./tasks.js";

/** `inFull` has the task's uncut texts, once they have arrived. */
export function taskPanel(task, inFull, fanout, notes) {
  const labels = new Set(task.runs.map((run) => run.label));
  const isRetrying = ["ready", "running"].includes(task.status);
  const own = notes.filter((note) => labels.has(note.writer_label));
  return h(
    "section.panel.chosen",
    { "aria-label": "Chosen subtask" },
    h(
      "div.titled",
      h("div.line", h("h2", task.verifier ? "Verifier" : "Subtask"), badge(task.state)),
      h("a.button.quiet", { href: withParams({ task: null }) }, "Close"),
    ),
    h("p.prose", inFull.goal ?? task.goal),
    taskControls(task, fanout),
    facts({
      [isRetrying ? "Last failure" : "Reason"]: task.reason && h("p.prose", inFull.reason ?? task.reason),
      Result: inFull.result && h("p.prose", inFull.result),
      Metadata: inFull.metadata && verbatim(json(inFull.metadata)),
      Agent: inFull.agent_type,
      "Spawned by": task.spawner && related([task.spawner]),
      Needs: related(task.needs),
      [task.status === "done" ? "Needed by" : "Blocks"]: related(task.blocks),
      Attempts: [`${task.attempts} of ${task.max_attempts} used`, h("ul.related", task.runs.map(attempt))],
      Notes:
        own.length > 0 &&
        h(
          "ul.flush",
          own.map((note) => noteRow(note, fanout)),
        ),
      Id: h("code", task.id),
    }),
  );
}

function related(tasks) {
  const link = taskLinks();
  const row = (task) => h("li.line", { key: task.id }, badge(task.state), h("a.name", link(task), task.goal));
  return tasks.length > 0 && h("ul.related.capped", tasks.map(row));
}

function attempt(run) {
  return h(
    "li",
    { key: run.id },
    h("div.line", badge(run.status), h("code", run.label), moment(run.created_at)),
    run.status !== "completed" && run.outcome && h("p.muted", run.outcome),
  );
}
