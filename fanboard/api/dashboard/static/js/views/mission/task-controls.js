// What the operator can do to a task. A dialog shows the task as it is when the dialog opens,
// and the service refuses the action if that has changed by the time it is confirmed.

import * as api from "../../api.js";
import { h } from "../../dom.js";
import { counted } from "../../format.js";
import { control } from "../../components/control.js";
import { confirmAction } from "../../components/dialog.js";
import { canBeUnblocked, firstCauses, isOpen, relatedTasks } from "./tasks.js";

const MAX_ANSWER_CHARS = 10_000;
const MAX_MESSAGE_CHARS = 2000;
const RETRIED = "It gets fresh attempts, and what it held carries on. A runner must be at work to take it.";

/** `onlyToGoOn` leaves out all but the action that gets the task moving again. */
export function taskControls(task, work, { onlyToGoOn = false } = {}) {
  const button = (selector, text, open) =>
    control(selector, { key: text, onclick: () => open(task, work) }, text);
  const mayGoOn = !work.mission?.ended_at;
  const first = onlyToGoOn ? "" : ".primary";
  return h(
    "div.actions",
    canBeUnblocked(task) && button(first, "Unblock", unblock),
    mayGoOn && !isOpen(task) && task.status !== "done" && button(first, "Retry", retry),
    !onlyToGoOn && mayGoOn && task.status !== "done" && button("", "Tell", tell),
    !onlyToGoOn && isOpen(task) && button(".risky", "Cancel task", cancel),
  );
}

export function retryAllControl({ fanout, mission }) {
  const onclick = () =>
    confirmAction({
      heading: "Retry every task that has failed?",
      describe: () => h("p.muted", "They get fresh attempts, and what they held carries on."),
      verb: "Retry all failed",
      act: async () =>
        `Reopened ${counted((await api.retryFailed(fanout.group_id)).task_ids.length, "task")}.`,
    });
  return !mission?.ended_at && control("", { onclick }, "Retry all failed");
}

function confirmOnTask(action, task, { fanout }, { done, ...dialog }) {
  confirmAction({
    ...dialog,
    load: () => api.task(fanout.group_id, { task_id: task.id }),
    act: (text, { version }) =>
      api.actOnTask(fanout.group_id, { task_id: task.id, version, action, text }).then(() => done),
  });
}

function unblock(task, work) {
  const question = ({ task: { reason } }) => [
    h("p.muted", h("b", task.title), " asks:"),
    h("blockquote", reason),
  ];
  confirmOnTask("unblock", task, work, {
    heading: "Unblock this task",
    describe: (details) =>
      details.task.held_by.length ? whatIsDropped(task, details, work) : question(details),
    field: {
      name: `answer ${task.id}`,
      label: "Answer for the worker",
      required: true,
      maxlength: MAX_ANSWER_CHARS,
    },
    verb: "Unblock",
    done: "The task is unblocked.",
  });
}

function whatIsDropped(task, { dropped }, { tasks }) {
  const lost = dropped.map((parent) => tasks.get(parent.id) ?? parent);
  const furtherUp = firstCauses(task).filter((cause) => !lost.includes(cause));
  return [
    h("p.muted", h("b", task.title), " will go on without the work of:"),
    relatedTasks(lost, { withReasons: true }),
    furtherUp.length > 0 && [
      h("p.muted", "It will still be held, from further up, by:"),
      relatedTasks(furtherUp, { withReasons: true }),
    ],
    h("p.muted", "To keep that work, open it and retry it instead. Otherwise say how to do without it."),
  ];
}

function retry(task, work) {
  confirmOnTask("retry", task, work, {
    heading: "Retry this task?",
    describe: ({ task: { reason } }) => [h("b", task.title), h("blockquote", reason), h("p.muted", RETRIED)],
    verb: "Retry",
    done: "The task is reopened.",
  });
}

function cancel(task, work) {
  confirmOnTask("cancel", task, work, {
    heading: "Cancel this task?",
    describe: ({ task: { goal } }) => [
      h("blockquote", goal),
      h("p.muted", "Whatever it spawned is cancelled too, and tasks that wait for it are held."),
    ],
    field: { name: `reason ${task.id}`, label: "Reason (optional)", maxlength: MAX_ANSWER_CHARS },
    verb: "Cancel task",
    danger: true,
    done: "The task is cancelled.",
  });
}

function tell(task, { fanout }) {
  confirmAction({
    heading: "Tell this task's worker",
    describe: () => [
      h("b", task.title),
      h("p.muted", "A running attempt gets it with its next update, and every later one in its prompt."),
    ],
    field: { name: `message ${task.id}`, label: "Message", required: true, maxlength: MAX_MESSAGE_CHARS },
    verb: "Tell",
    async act(text) {
      const told = await api.tell(fanout.group_id, { task_id: task.id, text });
      return told.session_id ? "The running attempt gets it next." : "The next attempt gets it.";
    },
  });
}
