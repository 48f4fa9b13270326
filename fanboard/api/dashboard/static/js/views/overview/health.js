// Four tiles: the queue, the verifier, the last sweep and the cost. One in trouble says what to do.

import * as api from "../../api.js";
import { h } from "../../dom.js";
import { compact, counted, dollars, number, span } from "../../format.js";

const SLOW_QUEUE_SECONDS = 5;

/** It never throws: the fan-outs come from Postgres, and are still shown while Redis is away. */
export const loadHealth = () => api.health().catch((problem) => ({ problem }));

export function healthTiles(health) {
  const tiles = health.problem
    ? { Service: ["bad", "Unwell", health.problem.message] }
    : {
        Queue: queue(health),
        Verifier: verifier(health),
        "Last sweep": sweep(health),
        "Cost today": cost(health),
      };
  return h(
    "section.tiles",
    { "aria-label": "Health" },
    Object.entries(tiles).map(([name, [tone, value, detail]]) =>
      h(
        "div.tile",
        { key: name, "data-tone": tone },
        h("h2", name),
        h("strong", value),
        h("p.muted", detail),
      ),
    ),
  );
}

const run = (command) => ["Run ", h("code", command), "."];

function queue({ queues: { mutations, verification } }) {
  if (!mutations.has_worker) return ["bad", "No worker", run("fanboard worker")];
  const depth = mutations.depth + verification.depth;
  if (!depth) return ["good", "Clear", "Nothing waits for a worker"];
  const wait = Math.max(mutations.age_seconds, verification.age_seconds);
  return [
    wait > SLOW_QUEUE_SECONDS ? "warn" : "good",
    `${number(depth)} waiting`,
    `The oldest for ${span(wait)}`,
  ];
}

function verifier({ queues, spending, model_failure: failure, notes_without_verdict: missed }) {
  if (!queues.verification.has_worker) return ["bad", "No worker", run("fanboard worker")];
  if (spending.over_cap) return ["bad", "Over its cap", "Today's tokens are spent, so notes are rejected"];
  if (failure) return ["bad", "Failing", [failure, " ", run("fanboard doctor")]];
  const model = spending.model ?? "The workers' default model";
  return ["good", "Ready", [model, missed > 0 && ` · ${counted(missed, "note")} got no verdict so far`]];
}

function sweep({ seconds_since_sweep: since, sweep_interval_seconds: every }) {
  if (since === null) return ["plain", "Not yet", `Beat sweeps every ${span(every)}`];
  if (since > 2 * every) return ["warn", `${span(since)} ago`, ["Overdue. ", run("fanboard beat")]];
  return ["good", `${span(since)} ago`, `Beat sweeps every ${span(every)}`];
}

function cost({ spending: { today, ever } }) {
  const tokens = compact(today.prompt_tokens + today.completion_tokens);
  return [
    "accent",
    dollars(today.cost),
    `${counted(today.calls, "call")} · ${tokens} tokens · ${dollars(ever.cost)} in all`,
  ];
}
