// Links to tasks, and telling tasks apart.

import { param, withParams } from "../../address.js";
import { h } from "../../dom.js";
import { number } from "../../format.js";
import { selectorOf } from "../../place.js";
import { badge } from "../../components/badge.js";

// Goals that begin with more of the same than this are told apart by what follows.
const MAX_SHARED_CHARS = 16;

/** By id. In sorted order, the title that shares the longest start with another is next to it. */
export function shortTitles(tasks) {
  const sorted = tasks.toSorted((one, other) => (one.title < other.title ? -1 : 1));
  function shortened({ id, title }, index) {
    const shared = Math.max(...[-1, 1].map((step) => sharedLength(title, sorted[index + step]?.title)));
    const cut = shared < title.length ? title.lastIndexOf(" ", title.lastIndexOf(" ", shared) - 1) : 0;
    return [id, cut > MAX_SHARED_CHARS ? `…${title.slice(cut + 1)}` : title];
  }

  return new Map(sorted.map(shortened));
}

function sharedLength(one, other = "") {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length += 1;
  return length;
}

export const isOpen = (task) => !["done", "failed", "cancelled"].includes(task.status);

let chosenFrom = null;

/** The link by which the reader last chose a task from outside its panel. */
export const lastChoice = () => chosenFrom;

/** Makes the attributes of links that choose a task. The address is read once, as there may be hundreds. */
export function taskLinks() {
  const [chosen, rest] = [param("task"), withParams({ task: null, attempt: null })];
  const base = `${rest}${rest.includes("?") ? "&" : "?"}task=`;
  return (task, attempt) => ({
    href: base + task.id + (attempt ? `&attempt=${attempt.id}` : ""),
    "aria-current": task.id === chosen && (!attempt || attempt.id === (param("attempt") ?? attempt.id)),
    "data-focus": ".chosen",
    onclick: noteChoice,
  });
}

function noteChoice({ currentTarget: link }) {
  if (!link.closest(".chosen, dialog")) chosenFrom = selectorOf(link);
}

/** The attributes of a link that narrows the list of tasks, and takes the reader there. */
export const narrowing = (params) => ({
  href: withParams({ status: null, q: null, cause: null, as: null, offset: null, ...params }),
  "data-focus": "#list-offset",
});

/** A short list of tasks that bear on another. `withReasons` adds why each one has stopped. */
export function relatedTasks({ items, total }, { withReasons = false } = {}) {
  const link = taskLinks();
  const row = (task) =>
    h(
      "li",
      { key: task.id },
      h("div.line", badge(task.state), h("a.name", link(task), task.title)),
      withReasons && task.reason && h("p.why.muted", task.reason),
    );
  const more = total > items.length && h("li.hint", `And ${number(total - items.length)} more.`);
  return items.length > 0 && h("ul.related.capped", items.map(row), more);
}
