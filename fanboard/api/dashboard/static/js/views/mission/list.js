// Tasks as rows.

import { param } from "../../address.js";
import { h } from "../../dom.js";
import { dollars, duration, shortCommit } from "../../format.js";
import { tabStopAmong, walkLinks } from "../../components/arrows.js";
import { badge } from "../../components/badge.js";
import { highlightWords } from "../../components/highlight.js";
import { moment } from "../../components/moment.js";
import { pagedHere } from "../../components/paged.js";
import { secondsOf } from "./timeline.js";
import { holdersOf, taskLinks } from "./tasks.js";

const PAGE_SIZE = 50;

export function list(tasks) {
  const [link, query] = [taskLinks(), param("q")];
  function draw(page) {
    const tabindex = tabStopAmong(page, (task) => task.id === param("task"));
    const rows = page.map((task) =>
      row(task, { ...link(task), key: task.id, tabindex: tabindex(task) }, query),
    );
    return h("div.list", { role: "group", "aria-label": "Task list", onkeydown: walkLinks }, rows);
  }

  return pagedHere({ items: tasks, size: PAGE_SIZE, draw });
}

function row(task, props, query) {
  const why = task.state === "held" ? `Held by ${holdersOf(task)[0]?.title ?? "an older one"}` : task.reason;
  return h(
    "a.subtask",
    props,
    h("span.state", badge(task.state)),
    h(
      "span.what",
      h(
        "span.goal",
        task.name && h("b", highlightWords(task.name, query), " "),
        highlightWords(task.goal, query),
      ),
      why && h("span.gist.muted", highlightWords(why, query)),
    ),
    h(
      "span.meta",
      task.verifier && h("span", "Verifier"),
      task.checked && h("span.verified", "Checked"),
      task.commit && h("code", shortCommit(task.commit)),
      task.delayed_until && h("span", "Next ", moment(task.delayed_until)),
      task.attempts > 1 && h("span", `Try ${task.attempts} of ${task.max_attempts}`),
      task.cost !== null && h("span", dollars(task.cost)),
      task.runs.length > 0 && h("span", duration(task.runs.reduce((sum, run) => sum + secondsOf(run), 0))),
    ),
  );
}
