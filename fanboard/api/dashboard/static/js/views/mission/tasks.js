// A fan-out's subtasks, linked to one another and to their attempts.

import { param, withParams } from "../../address.js";

/** Each task gains `state`, `runs` (its attempts), `needs`, `blocks` and `spawner`. Oldest first, by id. */
export function linkTasks({ tasks, attempts }) {
  const linked = new Map(
    tasks.map((task) => [
      task.id,
      { ...task, state: task.held_by.length ? "held" : task.status, runs: [], blocks: [] },
    ]),
  );
  const taskOfSession = new Map();
  for (const attempt of attempts) {
    linked.get(attempt.task_id)?.runs.push(attempt);
    taskOfSession.set(attempt.id, linked.get(attempt.task_id));
  }
  for (const task of linked.values()) {
    task.spawner = taskOfSession.get(task.spawner_id);
    task.needs = task.parents.map((id) => linked.get(id)).filter(Boolean);
    for (const parent of task.needs) parent.blocks.push(task);
  }
  return linked;
}

export const isOpen = (task) => !["done", "failed", "cancelled"].includes(task.status);
export const isStuck = (task) => ["blocked", "held"].includes(task.state);
/** A task that waits only for held ones has no parent to drop. It goes on when they do. */
export const canBeUnblocked = (task) =>
  task.state === "blocked" ||
  task.held_by.some((id) => task.needs.find((parent) => parent.id === id)?.state !== "held");

/** Makes the attributes of links that select a task. The address is read once, as there may be thousands. */
export function taskLinks() {
  const [chosen, rest] = [param("task"), withParams({ task: null })];
  const base = `${rest}${rest.includes("?") ? "&" : "?"}task=`;
  return (task) => ({ href: base + task.id, "aria-current": task.id === chosen });
}
