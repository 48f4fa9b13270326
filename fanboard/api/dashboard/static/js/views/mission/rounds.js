// What a mission is for, and how each of its rounds was judged.

import { h } from "../../dom.js";
import { badge } from "../../components/badge.js";
import { moment } from "../../components/moment.js";
import { facts, panel } from "../../components/panel.js";
import { taskLinks } from "./tasks.js";

export function briefPanel({ goal, rubric, research }) {
  const measured = research?.baseline != null;
  return panel(
    "Brief",
    facts({
      Goal: h("p.prose", goal),
      Rubric: h("p.prose", rubric),
      Baseline:
        measured && `${research.baseline} (${research.higher_is_better ? "higher" : "lower"} is better)`,
      "Best score": measured && String(research.best ?? "None yet"),
    }),
  );
}

export function roundsPanel({ rounds, max_rounds: most, awaiting_verdict: judging }) {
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
      h("p.prose", round.feedback),
    );
  return panel(
    "Rounds",
    h(
      "ul.flush.capped",
      judging && h("li.line", h("b", `Round ${rounds.length + 1}`), badge("running", "Being judged")),
      rounds.toReversed().map(row),
    ),
    h("p.hint", `${rounds.length} of ${most} used. A round is judged when its verifier subtask is done.`),
  );
}
