// A fan-out's tasks, linked to one another and to their attempts.

import { param, withParams } from "../../address.js";
import { h } from "../../dom.js";
import { selectorOf } from "../../place.js";
import { badge } from "../../components/badge.js";

// Goals that begin with more of the same than this are told apart by what follows.
const MAX_SHARED_CHARS = 16;

/**
 * Each task gains `state`, `title`, `shortTitle`, `runs` (its attempts), `needs`, `blocks` and `spawner`.
 * Oldest first, by id.
 */
export function linkTasks({ tasks, attempts, mission }) {
  const linked = new Map(
    tasks.map((task) => [
      task.id,
      { ...task, state: stateOf(task, mission), title: task.name ?? task.goal, runs: [], blocks: [] },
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
  shortenTitles([...linked.values()]);
  return linked;
}

function stateOf(task, mission) {
  if (task.held_by.length) return "held";
  if (task.awaits_check || task.id === mission?.awaiting_check) return "checking";
  return task.delayed_until ? "delayed" : task.status;
}

/** In sorted order, the title that shares the longest start with another is next to it. */
function shortenTitles(tasks) {
  tasks.sort((one, other) => (one.title < other.title ? -1 : 1));
  tasks.forEach((task, index) => {
    const { title } = task;
    const shared = Math.max(...[-1, 1].map((step) => sharedLength(title, tasks[index + step]?.title)));
    const cut = shared < title.length ? title.lastIndexOf(" ", title.lastIndexOf(" ", shared) - 1) : 0;
    task.shortTitle = cut > MAX_SHARED_CHARS ? `…${title.slice(cut + 1)}` : title;
  });
}

function sharedLength(one, other = "") {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length += 1;
  return length;
}

export const isOpen = (task) => !["done", "failed", "cancelled"].includes(task.status);
export const holdersOf = (task) => task.needs.filter((parent) => task.held_by.includes(parent.id));
/** A task that waits only for held ones has no parent to drop. It goes on when they do. */
export const canBeUnblocked = (task) =>
  task.state === "blocked" ||
  task.held_by.length > holdersOf(task).filter((each) => each.held_by.length).length;

/** The failed and cancelled tasks that hold `task`, however far up they are. */
export function firstCauses(task) {
  const met = new Set(holdersOf(task));
  for (const holder of met) holdersOf(holder).forEach((further) => met.add(further));
  return [...met].filter((holder) => !isOpen(holder));
}

let chosenFrom = null;

/** The link by which the reader last chose a task from outside its panel. */
export const lastChoice = () => chosenFrom;

/** Makes the attributes of links that choose a task. The address is read once, as there may be thousands. */
export function taskLinks() {
  const [chosen, rest] = [param("task"), withParams({ task: null, attempt: null })];
  const base = `${rest}${rest.includes("?") ? "&" : "?"}task=`;
  return (task) => ({
    href: base + task.id,
    "aria-current": task.id === chosen,
    "data-focus": ".chosen",
    onclick: noteChoice,
  });
}

function noteChoice({ currentTarget: link }) {
  if (!link.closest(".chosen, dialog")) chosenFrom = selectorOf(link);
}

/** A short list of tasks that bear on another. `withReasons` adds why each one has stopped. */
export function relatedTasks(tasks, { withReasons = false } = {}) {
  const link = taskLinks();
  const row = (task) =>
    h(
      "li",
      { key: task.id },
      h("div.line", task.state && badge(task.state), h("a.name", link(task), task.title)),
      withReasons && task.reason && h("p.why.muted", task.reason),
    );
  return tasks.length > 0 && h("ul.related.capped", tasks.map(row));
}
