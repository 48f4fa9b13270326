// How far a fan-out has got, and what that has taken.

import { now } from "../../clock.js";
import { h } from "../../dom.js";
import { budgetOf, compact, dollars, duration, number, sum } from "../../format.js";
import { facts } from "../../components/panel.js";
import { progress } from "../fanout.js";

export function summaryPanel({ fanout, job, states, proof, spent, merge_into: branch }) {
  const checked = proof.proven + proof.only_passing;
  const sinceItBegan = ((Date.parse(fanout.ended_at) || now()) - Date.parse(fanout.created_at)) / 1000;
  return h(
    "section.panel.summary",
    { "aria-label": "Progress" },
    facts({
      Done: `${number(states.done ?? 0)} of ${number(sum(states))}`,
      Proven: proof.proven > 0 && number(proof.proven),
      Checked: !job && checked > 0 && number(checked),
      [job ? "Time at work" : "Time"]: duration(job?.seconds ?? sinceItBegan),
      Tokens: spending(spent.tokens, compact, job?.budget?.unit === "tokens" && job.budget),
      Cost: spending(spent.cost, dollars, job?.budget?.unit === "dollars" && job.budget),
      "Lands on": branch,
    }),
    progress(states),
  );
}

function spending(amount, worded, budget) {
  if (!budget) return amount !== null && worded(amount);
  const meter = { "aria-label": "Budget spent", max: budget.amount, high: 0.9 * budget.amount, optimum: 0 };
  return [
    worded(amount ?? 0),
    h("span.muted", ` of ${budgetOf(budget)}`),
    h("meter", { ...meter, value: amount ?? 0 }),
  ];
}
