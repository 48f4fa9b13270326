// What a job has beside its tasks: its proof, its landing queue, its flaky runs, its lessons and its commands.

import { secondsSince } from "../../clock.js";
import { h } from "../../dom.js";
import { counted, duration, number } from "../../format.js";
import { command } from "../../components/command.js";
import { facts, panel } from "../../components/panel.js";
import { checkRun } from "../mission/attempts.js";
import { narrowing } from "../mission/tasks.js";

const KINDS_OF_PROOF = {
  proven: "proven: the check failed before, and passes now",
  only_passing: "only kept the check passing",
  unchecked: "had no check, and rest on the agent's word",
  accepted: "of all these had doubts, which a person accepted",
};

export const jobPanels = (work) => [
  proofPanel(work),
  queuePanel(work),
  flakyPanel(work),
  lessonsPanel(work),
  repositoryPanel(work),
];

function proofPanel({ proof, job: { check, suite } }) {
  const rows = Object.entries(KINDS_OF_PROOF).map(
    ([kind, text]) => proof[kind] > 0 && h("li", { key: kind }, h("b", number(proof[kind])), ` ${text}`),
  );
  return panel(
    "What was proven",
    rows.some(Boolean) ? h("ul.related", rows) : h("p.hint", "No task is done yet."),
    (check || suite) && facts({ Check: check && h("code", check), Suite: suite && h("code", suite) }),
  );
}

function queuePanel({ fanout, states, merge_into: branch, job: { testing, awaits_audit: awaitsAudit } }) {
  if (!branch || fanout.ended_at) return null;
  const waiting =
    states.queued > 0 && h("a", narrowing({ status: "queued" }), counted(states.queued, "change"));
  const isOutOfWork = !fanout.counts.ready && !fanout.counts.running;
  return panel(
    "Landing queue",
    h("p", waiting ? [waiting, " waiting to land on "] : "Nothing waits to land on ", h("code", branch), "."),
    testing && underTest(testing),
    awaitsAudit &&
      isOutOfWork &&
      h("p.muted", "A runner has yet to check the done tasks on the branch's tip."),
  );
}

function underTest({ batch, runs, since, usual_seconds: usual }) {
  return h(
    "p.muted",
    `The suite has been testing ${counted(batch, "change")} for ${duration(secondsSince(since))}, `,
    `in ${counted(runs, "run")}.`,
    usual !== null && ` It usually takes ${duration(usual)}.`,
  );
}

function flakyPanel({ job: { flaky } }) {
  if (!flaky) return null;
  const [latest, ...earlier] = flaky.failures.toReversed().map((run) => checkRun(run));
  return panel(
    "Flaky runs",
    h("p", `The suite both failed and passed on ${counted(flaky.trees, "tree")}. The latest such failure:`),
    latest,
    earlier.length > 0 &&
      h("details", h("summary", counted(earlier.length, "earlier failure")), h("div.stack", earlier)),
  );
}

function lessonsPanel({ job: { lessons } }) {
  const row = ({ cause, text, has_fix: hasFix, given, done, met_again: metAgain }) =>
    h(
      "li",
      { key: cause },
      h("p.why", text),
      h(
        "p.hint",
        `Given to ${counted(given, "attempt")}${hasFix ? ", with a fix" : ""}: `,
        `${number(done)} done, ${number(metAgain)} met it again.`,
      ),
    );
  return lessons.length > 0 && panel("Lessons given", h("ul.flush.capped", lessons.map(row)));
}

function repositoryPanel({ fanout: { group_id: id }, states, merge_into: branch }) {
  if (!branch || !states.done) return null;
  return panel(
    "In the repository",
    facts({
      "Split the branch for review": command(`split ${id} --by folder`),
      "Take one task's commit off it": command(`drop TASK --group ${id}`),
    }),
    h("p.hint", "Run these on the machine that started the job."),
  );
}
