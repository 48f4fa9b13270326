// What the operator can do to a task. A dialog shows the task as it is when the dialog opens,
// and the service refuses the action if that has changed by the time it is confirmed.

import * as api from "../../api.js";
import { h } from "../../dom.js";
import { control } from "../../components/control.js";
import { confirmAction } from "../../components/dialog.js";
import { reviewAddress } from "../fanout.js";
import { isOpen, relatedTasks } from "./tasks.js";

export const MAX_ANSWER_CHARS = 10_000;
const MAX_MESSAGE_CHARS = 2000;
const RETRIED = "It gets fresh attempts, and what it held carries on. A runner must be at work to take it.";
const WRITE_SOMETHING = "Write something for the worker first.";
// A task that has stopped would not read a message. These set it going too: the offer, the action, the news.
const WITH_A_MESSAGE = {
  blocked: ["Unblock it too, with this as its answer", "unblock", "The task is unblocked."],
  doubted: ["Send its change back too", "send_back", "The change is sent back."],
  failed: ["Retry it too", "retry", "The task is told and reopened."],
};

export const messageField = (name) => ({
  name: `message ${name}`,
  label: "Message",
  most: MAX_MESSAGE_CHARS,
  ifEmpty: WRITE_SOMETHING,
});

/** `onlyToGoOn` leaves out all but the action that gets the task moving again. */
export function taskControls(task, { fanout, mission }, { onlyToGoOn = false } = {}) {
  const button = (selector, text, open) =>
    control(selector, { key: text, onclick: () => open(task, fanout) }, text);
  const mayGoOn = !mission?.ended_at;
  const first = onlyToGoOn ? "" : ".primary";
  return h(
    "div.actions",
    task.state === "doubted" && h("a.button", { href: reviewAddress(fanout, task.id) }, "Review"),
    task.can_be_unblocked && button(first, "Unblock", unblock),
    mayGoOn && !isOpen(task) && task.status !== "done" && button(first, "Retry", retry),
    !onlyToGoOn && mayGoOn && task.status !== "done" && button("", "Tell", tell),
    !onlyToGoOn && isOpen(task) && button(".risky", "Cancel task", cancel),
  );
}

function confirmOnTask(action, task, fanout, { done, ...dialog }) {
  confirmAction({
    ...dialog,
    load: () => api.task(fanout.group_id, { task_id: task.id }),
    act: (text, { version }) =>
      api.actOnTask(fanout.group_id, { task_id: task.id, version, action, text }).then(() => done),
  });
}

const question = ({ title, reason }) => [h("p.muted", h("b", title), " asks:"), h("blockquote", reason)];

function unblock(task, fanout) {
  confirmOnTask("unblock", task, fanout, {
    heading: "Unblock this task",
    describe: (details) => (details.task.held_by ? whatIsDropped(details) : question(details.task)),
    field: {
      name: `answer ${task.id}`,
      label: "Answer for the worker",
      most: MAX_ANSWER_CHARS,
      ifEmpty: WRITE_SOMETHING,
    },
    verb: "Unblock",
    done: "The task is unblocked.",
  });
}

function whatIsDropped({ task, dropped, further_up: furtherUp }) {
  return [
    h("p.muted", h("b", task.title), " will go on without the work of:"),
    relatedTasks(dropped, { withReasons: true }),
    furtherUp.total > 0 && [
      h("p.muted", "It will still be held, from further up, by:"),
      relatedTasks(furtherUp, { withReasons: true }),
    ],
    h("p.muted", "To keep that work, open it and retry it instead. Otherwise say how to do without it."),
  ];
}

function retry(task, fanout) {
  confirmOnTask("retry", task, fanout, {
    heading: "Retry this task?",
    describe: ({ task: { reason } }) => [h("b", task.title), h("blockquote", reason), h("p.muted", RETRIED)],
    verb: "Retry",
    done: "The task is reopened.",
  });
}

function cancel(task, fanout) {
  confirmOnTask("cancel", task, fanout, {
    heading: "Cancel this task?",
    describe: ({ task: { goal } }) => [
      h("blockquote", goal),
      h("p.muted", "Whatever it spawned is cancelled too, and tasks that wait for it are held."),
    ],
    field: { name: `reason ${task.id}`, label: "Reason (optional)", most: MAX_ANSWER_CHARS },
    verb: "Cancel task",
    danger: true,
    done: "The task is cancelled.",
  });
}

function tell({ id }, { group_id: groupId }) {
  confirmAction({
    heading: "Tell this task's worker",
    load: () => api.task(groupId, { task_id: id }),
    describe: ({ task }) => [
      task.state === "blocked" ? question(task) : h("b", task.title),
      h("p.muted", "A running attempt gets it with its next update, and every later one in its prompt."),
    ],
    offer: ({ task }) => WITH_A_MESSAGE[task.state]?.[0],
    field: messageField(id),
    verb: "Tell",
    async act(text, { task, version }, goesOn) {
      if (goesOn) {
        const [, action, done] = WITH_A_MESSAGE[task.state];
        return api.actOnTask(groupId, { task_id: id, version, action, text }).then(() => done);
      }
      const told = await api.tell(groupId, { task_id: id, text });
      return told.session_id ? "The running attempt gets it next." : "The next attempt gets it.";
    },
  });
}
