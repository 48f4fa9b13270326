// What a mission is for, and how each of its rounds was judged.

import { h } from "../../dom.js";
import { badge } from "../../components/badge.js";
import { moment } from "../../components/moment.js";
import { facts, panel, prose } from "../../components/panel.js";
import { checkRun } from "./attempts.js";
import { taskLinks } from "./tasks.js";

export function briefPanel({ goal, rubric, research }) {
  const measured = research?.baseline != null;
  return panel(
    "Brief",
    facts({
      Goal: prose(goal),
      Rubric: prose(rubric),
      Baseline:
        measured && `${research.baseline} (${research.higher_is_better ? "higher" : "lower"} is better)`,
      "Best score": measured && String(research.best ?? "None yet"),
    }),
  );
}

export function roundsPanel({
  rounds,
  max_rounds: most,
  awaiting_verdict: judging,
  awaiting_check: checking,
}) {
  const pending = checking ? badge("checking") : judging && badge("running", "Being judged");
  const link = taskLinks();
  const row = (round) =>
    h(
      "li",
      { key: round.number },
      h(
        "div.line",
        h("a.name", link({ id: round.task_id }), `Round ${round.number}`),
        badge(round.verdict),
        moment(round.judged_at),
      ),
      prose(round.feedback),
      round.check && checkRun(round.check),
    );
  return panel(
    "Rounds",
    h(
      "ul.flush.capped",
      pending && h("li.line", h("b", `Round ${rounds.length + 1}`), pending),
      rounds.toReversed().map(row),
    ),
    h("p.hint", `${rounds.length} of ${most} used. A round is judged when its verifier task is done.`),
  );
}
