// A task's attempts, newest first. One is open, with its check, its commit, its diff, and its log.

import { go, withParams } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { compact, dollars, duration } from "../../format.js";
import { badge } from "../../components/badge.js";
import { disclosure } from "../../components/disclosure.js";
import { moment } from "../../components/moment.js";
import { facts, prose, verbatim } from "../../components/panel.js";
import { logView } from "./log.js";

const LINE_KINDS = [
  [/^(diff --git |@@ |(---|\+\+\+) ("?[ab]\/|\/dev\/null))/, "header"],
  [/^\+/, "added"],
  [/^-/, "removed"],
  [/^/, "same"],
];

export function attempts(task, { runs, attempt, log }) {
  function row(run) {
    const isOpen = run.session_id === attempt?.id;
    const onclick = () => go(withParams({ attempt: run.session_id }), { replace: true });
    return h(
      "li.attempt",
      { key: run.session_id },
      h("button", { onclick, "aria-expanded": isOpen }, badge(stateOf(run, task)), figures(run)),
      isOpen && inFull(run, attempt, log, task),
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

function inFull(run, { id, report, check, commit }, log, task) {
  const isActive = run.status === "active";
  // A failed check is its own account of the ending, and a success has the task's result.
  const saysMore = run.status !== "completed" && (check?.exit_status ?? 0) === 0;
  const loadDiff = async () => byKind((await api.attempt(id)).diff);
  return facts({
    "How it ended": saysMore && prose(run.outcome),
    "The agent's report": run.status !== "completed" && prose(report),
    Check: check
      ? checkRun(check)
      : isActive && task.state === "checking" && "Its runner has yet to finish it.",
    Commit: commit && h("code", commit),
    Diff: run.has_diff && disclosure(`diff ${id}`, "What it changed", loadDiff, diffView),
    [isActive ? "Log (live)" : "Log"]: logView(log),
  });
}

export function checkRun({ command, exit_status: status, output, seconds }) {
  const verdict = status === 0 ? "Passed" : status === null ? "Did not finish" : `Exit status ${status}`;
  return h(
    "div.check-run",
    h("div.line", badge(status === 0 ? "done" : "failed", verdict), h("span.hint", duration(seconds))),
    verbatim(h("b", `$ ${command}`), output && `\n${output}`),
  );
}

/** Lines of one kind that follow each other are kept together, as a diff may have tens of thousands. */
function byKind(diff) {
  const stretches = [];
  for (const line of diff.trimEnd().split("\n")) {
    if (line.startsWith("index ")) continue;
    const [, kind] = LINE_KINDS.find(([pattern]) => pattern.test(line));
    if (stretches.at(-1)?.kind === kind) stretches.at(-1).text += `\n${line}`;
    else stretches.push({ kind, text: line });
  }
  return stretches;
}

const diffView = (stretches) =>
  h(
    "pre.diff",
    { tabindex: 0 },
    stretches.map(({ kind, text }) => h("span", { "data-line": kind }, text)),
  );
