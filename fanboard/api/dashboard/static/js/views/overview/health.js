// Four tiles: the queue, the verifier, the last sweep and the cost. One in trouble says what to do.

import { h } from "../../dom.js";
import { compact, counted, dollars, number, span } from "../../format.js";

const SLOW_QUEUE_SECONDS = 5;
const TILES = { Queue: queue, Verifier: verifier, "Last sweep": sweep, "Verifier cost today": cost };

/** Each is a name with a tone, a value and a detail. */
function tilesOf({ data, problem }) {
  if (problem) return [["Service", ["bad", "Unwell", problem.message]]];
  return Object.entries(TILES).map(([name, read]) => [name, data ? read(data) : ["plain", "…", "Loading"]]);
}

/** The first tile that is bad, in a line for the other views. */
export function healthWarning(health) {
  const [name, [, value, detail] = []] = tilesOf(health).find(([, [tone]]) => tone === "bad") ?? [];
  return name && [h("b", `${name}: ${value.toLowerCase()}. `), detail];
}

export function healthTiles(health) {
  return h(
    "section.tiles",
    { "aria-label": "Health" },
    tilesOf(health).map(([name, [tone, value, detail]]) =>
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

function verifier({ queues, spending, model_failure: failure, seconds_failing: seconds }) {
  if (!queues.verification.has_worker) return ["bad", "No worker", run("fanboard worker")];
  if (spending.over_cap) return ["bad", "Over its cap", "Today's tokens are spent, so notes are rejected."];
  if (!failure) return ["good", "Ready", spending.model ?? "The workers' default model"];
  const value = seconds === null ? "Failing" : `Failing for ${span(seconds)}`;
  return ["bad", value, ["No note can be admitted. ", failure, " ", run("fanboard doctor")]];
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
