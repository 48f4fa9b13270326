// A task's attempts, newest first. One is open, with its check, its commit, its diff, and its log.

import { go, withParams } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { compact, dollars, duration } from "../../format.js";
import { badge } from "../../components/badge.js";
import { disclosure } from "../../components/disclosure.js";
import { moment } from "../../components/moment.js";
import { account, output } from "../../components/output.js";
import { facts, prose } from "../../components/panel.js";
import { diffView, readDiff } from "./diff.js";
import { logView } from "./log.js";

const wasDoubted = (run) => run.ending === "doubted";

export function attempts(task, { runs, attempt, log, doubts }) {
  function row(run) {
    const isOpen = run.session_id === attempt?.id;
    const onclick = () => go(withParams({ attempt: run.session_id }), { replace: true });
    return h(
      "li.attempt",
      { key: run.session_id },
      h("button", { onclick, "aria-expanded": isOpen }, badge(stateOf(run, task)), figures(run)),
      isOpen && inFull(run, attempt, log, task, run === runs.findLast(wasDoubted) ? doubts : []),
    );
  }

  return runs.length > 0 && h("ul.attempts", runs.toReversed().map(row));
}

function stateOf({ status, ending, outcome }, task) {
  if (status === "active") return task.state;
  return ending ?? (status === "cancelled" && outcome?.startsWith("Blocked: ") ? "blocked" : status);
}

function figures({ label, created_at: createdAt, seconds, tokens, cost }) {
  return h(
    "span.meta",
    h("code", label),
    moment(createdAt),
    h("span", duration(seconds)),
    tokens !== null && h("span", `${compact(tokens)} tokens`),
    cost !== null && h("span", dollars(cost)),
  );
}

function inFull(run, { id, report, check, trouble, commit }, log, task, doubts) {
  const [isActive, hasFailedCheck] = [run.status === "active", check && check.exit_status !== 0];
  // A failed check is its own account of the ending, and a success has the task's result.
  const saysMore = run.status !== "completed" && !hasFailedCheck && !doubts.length;
  const loadDiff = async () => readDiff((await api.attempt(id)).diff, doubts);
  return facts({
    "How it ended": saysMore && account(run.outcome),
    "The agent's report": run.status !== "completed" && prose(report),
    Check: check
      ? inView(hasFailedCheck, checkRun(check, trouble))
      : isActive && task.state === "checking" && "Its runner has yet to finish it.",
    Commit: commit && h("code", commit),
    Diff: run.has_diff && disclosure(`diff ${id}`, "What it changed", loadDiff, diffView),
    [isActive ? "Log (live)" : "Log"]: inView(isActive && !hasFailedCheck, logView(log, isActive)),
  });
}

/** The panel scrolls to what the reader has most likely come for. */
function inView(isWanted, content) {
  return h("div", { onmount: (part) => isWanted && part.scrollIntoView({ block: "nearest" }) }, content);
}

export function checkRun({ command, exit_status: status, output: printed, seconds }, trouble) {
  const verdict = status === 0 ? "Passed" : status === null ? "Did not finish" : `Exit status ${status}`;
  return h(
    "div.check-run",
    h("div.line", badge(status === 0 ? "done" : "failed", verdict), h("span.hint", duration(seconds))),
    h("code.why", { title: command }, `$ ${command}`),
    printed && output(printed, trouble),
  );
}

export function doubtList(doubts) {
  return (
    doubts.length > 0 &&
    h(
      "ul.related.doubts",
      doubts.map(({ text }) => h("li", prose(text))),
    )
  );
}
