// Tasks as rows.

import { param } from "../../address.js";
import { secondsSince } from "../../clock.js";
import { h } from "../../dom.js";
import { dollars, duration, shortCommit } from "../../format.js";
import { tabStopAmong, walkLinks } from "../../components/arrows.js";
import { badge } from "../../components/badge.js";
import { highlightWords } from "../../components/highlight.js";
import { moment } from "../../components/moment.js";
import { paged } from "../../components/paged.js";
import { taskLinks } from "./tasks.js";

const PAGE_SIZE = 50;

export function list({ tasks, next_offset: next, sought: { query } }) {
  const link = taskLinks();
  function draw(page) {
    const tabindex = tabStopAmong(page, (task) => task.id === param("task"));
    const rows = page.map((task) =>
      row(task, { ...link(task), key: task.id, tabindex: tabindex(task) }, query),
    );
    return h("div.list", { role: "group", "aria-label": "Task list", onkeydown: walkLinks }, rows);
  }

  return paged({ items: tasks, next, size: PAGE_SIZE, draw });
}

function row(task, props, query) {
  const why = task.match ?? (task.held_by ? `Held by ${task.held_by.title}` : task.reason);
  const seconds = task.seconds + (task.running_since ? secondsSince(task.running_since) : 0);
  const marked = (text) => highlightWords(text, query, { anyPart: true });
  return h(
    "a.subtask",
    props,
    h("span.state", badge(task.state)),
    h(
      "span.what",
      h("span.goal", task.name && h("b", marked(task.name), " "), marked(task.goal)),
      why && h("span.gist.muted", marked(why)),
    ),
    h(
      "span.meta",
      task.verifier && h("span", "Verifier"),
      task.checked && h("span.verified", task.proven ? "Proven" : "Checked"),
      task.commit && h("code", shortCommit(task.commit)),
      task.delayed_until && h("span", "Next ", moment(task.delayed_until)),
      task.attempts > 1 && h("span", `Try ${task.attempts} of ${task.max_attempts}`),
      task.cost !== null && h("span", dollars(task.cost)),
      task.label && h("span", duration(seconds)),
    ),
  );
}
