// What the operator can do to a mission and to its subtasks, acting as the coordinator.

import * as api from "../../api.js";
import { h } from "../../dom.js";
import { confirmAction } from "../../components/dialog.js";
import { toast } from "../../components/toast.js";
import { refresh } from "../../signals.js";
import { canBeUnblocked, isOpen } from "./tasks.js";

export function missionControls(mission) {
  if (mission.ended_at) return null;
  const order = (word) => api.command(mission.session_id, `/mission ${word}`);
  const [verb, done] =
    mission.status === "paused"
      ? ["Resume", "Resumed."]
      : ["Pause", "Paused. No new work starts until you resume."];

  async function toggle() {
    toast(
      await order(verb).then(
        () => done,
        (problem) => problem.message,
      ),
    );
    refresh();
  }

  const cancel = () =>
    confirmAction({
      heading: "Cancel this mission?",
      quote: mission.goal,
      effect: "Every open subtask is cancelled with it. This cannot be undone.",
      verb: "Cancel mission",
      danger: true,
      act: () => order("cancel"),
      done: "The mission is cancelled.",
    });
  return [h("button", { onclick: toggle }, verb), h("button.risky", { onclick: cancel }, "Cancel mission")];
}

export function taskControls(task, fanout) {
  if (!isOpen(task)) return null;
  return h(
    "div.actions",
    canBeUnblocked(task) && h("button.primary", { onclick: () => unblock(task, fanout) }, "Unblock"),
    h("button.risky", { onclick: () => cancelTask(task, fanout) }, "Cancel subtask"),
  );
}

function unblock(task, fanout) {
  const held = task.state === "held";
  confirmAction({
    heading: "Unblock this subtask",
    quote: held ? task.goal : task.reason,
    wholeQuote: api.task(fanout.id, task.id).then((whole) => (held ? whole.goal : whole.reason)),
    effect: held
      ? "It goes on without the parents that failed or were cancelled."
      : "It goes on, with what you add here.",
    field: "Context for the worker",
    verb: "Unblock",
    act: (text) => api.tool(fanout.id, "unblock_task", { task_id: task.id, additional_context: text }),
    done: "The subtask is unblocked.",
  });
}

function cancelTask(task, fanout) {
  confirmAction({
    heading: "Cancel this subtask?",
    quote: task.goal,
    wholeQuote: api.task(fanout.id, task.id).then((whole) => whole.goal),
    effect: "Whatever it spawned is cancelled too, and subtasks that wait for it are held.",
    field: "Reason (optional)",
    verb: "Cancel subtask",
    danger: true,
    act: (text) =>
      api.tool(fanout.id, "cancel_task", { task_id: task.id, reason: text ?? "Cancelled by the operator." }),
    done: "The subtask is cancelled.",
  });
}
