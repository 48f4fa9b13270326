// The chosen task in full.

import { go, withParams } from "../../address.js";
import { h } from "../../dom.js";
import { json } from "../../format.js";
import { badge } from "../../components/badge.js";
import { moment } from "../../components/moment.js";
import { facts, prose, verbatim } from "../../components/panel.js";
import { loading } from "../../components/states.js";
import { noteRow } from "../board/note.js";
import { reasonsOfWriter } from "../board/rejections.js";
import { attempts } from "./attempts.js";
import { taskControls } from "./task-controls.js";
import { firstCauses, lastChoice, relatedTasks } from "./tasks.js";

const REASONS = { blocked: "Asks", failed: "Why it failed", cancelled: "Why it was cancelled" };

/** The task is drawn from the list at once, and its details follow. */
export function taskPanel(id, work) {
  const task = work.tasks.get(id);
  const details = work.details?.taskId === id ? work.details : null;
  const heading = task ? (task.name ?? (task.verifier ? "Verifier" : "Task")) : "No such task";
  return h(
    "section.panel.chosen",
    { key: id, "aria-label": "Chosen task", tabindex: -1 },
    h(
      "div.titled",
      h("div.line", h("h2.name", task || details ? heading : "Task"), task && badge(task.state)),
      h("button.quiet", { onclick: () => close(id), "aria-keyshortcuts": "Escape" }, "Close"),
    ),
    task && [prose(details?.task?.goal ?? task.goal), taskControls(task, work)],
    task && details?.task ? inFull(task, details, work) : details ? missing() : loading(),
  );
}

function close(id) {
  const choice = lastChoice();
  const isStillThere = choice && document.querySelector(choice);
  const focus = isStillThere ? choice : `.subtasks a[href$="task=${CSS.escape(id)}"]`;
  go(withParams({ task: null, attempt: null }), { focus });
}

const missing = () => h("p.muted", "This fan-out has no task with that id. It may have been deleted.");

function inFull(task, details, { fanout }) {
  const { answers, messages, notes, rejections } = details;
  const listed = (selector, items, row) => items.length > 0 && h(selector, items.map(row));
  return facts({
    [REASONS[task.status] ?? "Why its last attempt ended"]: prose(reasonOf(details)),
    "First cause": relatedTasks(firstCauses(task), { withReasons: true }),
    Result: details.result && [prose(details.result), proof(task)],
    Metadata: details.metadata && verbatim(json(details.metadata)),
    Answers: listed("ul.related", answers, answer),
    "Messages from the operator": listed("ul.related", messages, (text) => h("li", h("blockquote", text))),
    [`Attempts (${task.attempts} of ${task.max_attempts} used)`]: attempts(task, details),
    "Spawned by": task.spawner && relatedTasks([task.spawner]),
    Needs: relatedTasks(task.needs),
    "Needed by": relatedTasks(task.blocks),
    Notes: listed("ul.flush", notes, (note) => noteRow({ ...note, task: null }, fanout)),
    "Rejected notes": rejections.length > 0 && reasonsOfWriter(rejections.flatMap(({ reasons }) => reasons)),
    Context: prose(details.context),
    Agent: details.agent_type,
    Id: h("code", task.id),
  });
}

/** A reason that quotes a check is cut to its first line while that check is shown below it. */
function reasonOf({ task: { reason }, attempt }) {
  const check = attempt?.check;
  return check && reason?.endsWith(`$ ${check.command}\n${check.output}`) ? reason.split("\n")[0] : reason;
}

function proof({ checked }) {
  return checked
    ? h("p.hint", h("span.verified", "Its runner's own check passed."))
    : h("p.hint", "This is the agent's word. No check was run on it.");
}

function answer({ question, dropped, text, actor, created_at: createdAt }) {
  return h(
    "li",
    question && h("p.prose.muted", `Asked: ${question}`),
    dropped.length > 0 && h("p.muted", `Went on without ${dropped.map(({ title }) => title).join(", ")}`),
    text && h("blockquote", text),
    h("p.hint", `Unblocked by ${actor}, `, moment(createdAt)),
  );
}
