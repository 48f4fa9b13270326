// Every status has one colour and one name throughout the page.

import { h } from "../dom.js";
import { words } from "../format.js";

const TONES = {
  good: ["done", "completed", "complete", "satisfied", "verification"],
  busy: ["running", "active", "working"],
  check: ["checking", "queued"],
  warn: [
    "blocked",
    "held",
    "paused",
    "conflict",
    "doubted",
    "postponed",
    "needs_revision",
    "max_iterations_reached",
    "awaiting-input",
    "blocker",
  ],
  bad: ["failed"],
  accent: ["ready", "decision", "handoff", "lead"],
};
const NAMES = {
  todo: "Waiting",
  checking: "Awaiting check",
  queued: "Landing",
  max_iterations_reached: "Out of rounds",
};

export const toneOf = (status) => Object.keys(TONES).find((tone) => TONES[tone].includes(status)) ?? "plain";
export const nameOf = (status) => NAMES[status] ?? words(status);
export const badge = (status, text = nameOf(status)) =>
  h("span.badge", { "data-tone": toneOf(status) }, text);
