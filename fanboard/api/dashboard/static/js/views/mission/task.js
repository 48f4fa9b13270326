// The chosen task in full.

import { go, withParams } from "../../address.js";
import { h } from "../../dom.js";
import { json } from "../../format.js";
import { badge } from "../../components/badge.js";
import { command } from "../../components/command.js";
import { moment } from "../../components/moment.js";
import { account } from "../../components/output.js";
import { facts, prose, verbatim } from "../../components/panel.js";
import { loading } from "../../components/states.js";
import { noteRow } from "../board/note.js";
import { reasonsOfWriter } from "../board/rejections.js";
import { attempts, doubtList } from "./attempts.js";
import { taskControls } from "./task-controls.js";
import { lastChoice, relatedTasks } from "./tasks.js";

const REASONS = { blocked: "Asks", failed: "Why it failed", cancelled: "Why it was cancelled" };

/** The task is drawn from the list at once, and its details follow. */
export function taskPanel(id, work) {
  const details = work.details?.taskId === id ? work.details : null;
  const task = details?.task ?? work.tasks.find((each) => each.id === id);
  const heading = task ? (task.name ?? (task.verifier ? "Verifier" : "Task")) : "No such task";
  return h(
    "section.panel.chosen",
    { key: id, "aria-label": "Chosen task", tabindex: -1 },
    h(
      "div.titled",
      h("div.line", h("h2.name", task || details ? heading : "Task"), task && badge(task.state)),
      h("button.quiet", { onclick: () => close(id), "aria-keyshortcuts": "Escape" }, "Close"),
    ),
    task && [prose(task.goal), taskControls(task, work)],
    details?.task ? inFull(task, details, work) : details ? missing() : loading(),
  );
}

function close(id) {
  const choice = lastChoice();
  const isStillThere = choice && document.querySelector(choice);
  const focus = isStillThere ? choice : `.subtasks a[href*="task=${CSS.escape(id)}"]`;
  go(withParams({ task: null, attempt: null }), { focus });
}

const missing = () => h("p.muted", "This fan-out has no task with that id. It may have been deleted.");

function inFull(task, details, { fanout }) {
  const { answers, messages, notes, rejections, dropped, further_up: furtherUp } = details;
  const holders = { items: [...dropped.items, ...furtherUp.items], total: dropped.total + furtherUp.total };
  const listed = (selector, items, row) => items.length > 0 && h(selector, items.map(row));
  return facts({
    [REASONS[task.status] ?? "Why its last attempt ended"]:
      task.state !== "doubted" && account(reasonOf(details)),
    [task.status === "done" ? "Doubts that were accepted" : "Doubts"]: doubtList(details.doubts),
    "First cause": relatedTasks(holders, { withReasons: true }),
    Result: details.result && [prose(details.result), proof(task)],
    "To take it off the branch": task.commit && fanout.kind === "job" && command(`drop ${task.id}`),
    Metadata: details.metadata && verbatim(json(details.metadata)),
    Answers: listed("ul.related", answers, answer),
    "Messages from the operator": listed("ul.related", messages, (text) => h("li", h("blockquote", text))),
    [`Attempts (${task.attempts} of ${task.max_attempts} used)`]: attempts(task, details),
    "Spawned by": relatedTasks(details.spawner),
    Needs: relatedTasks(details.needs),
    "Needed by": relatedTasks(details.needed_by),
    Notes: listed("ul.flush", notes, (note) => noteRow({ ...note, task: null }, fanout)),
    "Rejected notes": rejections.length > 0 && reasonsOfWriter(rejections.flatMap(({ reasons }) => reasons)),
    Context: prose(details.context),
    Agent: details.agent_type,
    Id: h("code", task.id),
  });
}

/** A reason that quotes a check is cut to its first line, since its attempt shows that check. */
function reasonOf({ task: { reason }, attempt }) {
  const quotesIt = attempt?.check && reason?.includes(`\n$ ${attempt.check.command}\n`);
  return quotesIt ? reason.split("\n")[0] : reason;
}

function proof({ checked, proven }) {
  if (!checked) return h("p.hint", "This is the agent's word. No check was run on it.");
  const said = proven
    ? "Its check failed before the change, and passes with it."
    : "Its runner's own check passed.";
  return h("p.hint", h("span.verified", said));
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
