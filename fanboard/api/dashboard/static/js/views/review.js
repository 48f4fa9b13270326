// The doubted changes, one after another. Each is accepted or sent back, and the next takes its place.

import { go, param } from "../address.js";
import * as api from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { command } from "../components/command.js";
import { control } from "../components/control.js";
import { confirmAction } from "../components/dialog.js";
import { facts, prose } from "../components/panel.js";
import { empty } from "../components/states.js";
import { fanoutHeader, reviewAddress, taskAddress, titleOf } from "./fanout.js";
import { checkRun, doubtList } from "./mission/attempts.js";
import { diffView, readDiff } from "./mission/diff.js";
import { MAX_ANSWER_CHARS } from "./mission/task-controls.js";

let latest = {};

export const review = {
  section: "Overview",
  reloadsOn: ["task"],
  title: ({ fanout }) => `Review of ${titleOf(fanout)}`,

  async load(id) {
    const found = await api.review(id, { task_id: param("task") });
    return { ...found, diff: found.details && (await loadDiff(found.details)) };
  },

  draw: (data) => [fanoutHeader(data.fanout, "review"), data.details ? change(data) : nothing(data.fanout)],
};

/** A diff never changes, and may be large, so it is fetched once. */
async function loadDiff({ attempt, doubts }) {
  if (attempt && latest.id !== attempt.id) {
    const { diff } = await api.attempt(attempt.id);
    latest = { id: attempt.id, diff: diff && readDiff(diff, doubts) };
  }
  return attempt && latest.diff;
}

const keyed = (key, text) => [text, h("kbd", { "aria-hidden": true }, key)];

function change({ fanout, place, previous, next, details, diff }) {
  const [{ task, doubts, attempt }, waiting] = [details, fanout.doubted];
  // The address names the change, so that one which is doubted later cannot take its place.
  const pin = () => param("task") === task.id || go(reviewAddress(fanout, task.id), { replace: true });
  const step = (key, text, id) =>
    h("a.button", { href: reviewAddress(fanout, id), "aria-keyshortcuts": key }, keyed(key, text));
  const decision = (selector, key, text, decide) =>
    control(selector, { onclick: () => decide(fanout, details), "aria-keyshortcuts": key }, keyed(key, text));
  return h(
    "section.panel.review",
    { "aria-label": "Doubted change" },
    h(
      "div.titled",
      h(
        "div.line",
        { "aria-live": "polite" },
        h("a.name", { href: taskAddress(fanout, task), "data-focus": ".chosen" }, task.title),
        h("span.count", `${number(place)} of ${number(waiting)}`),
      ),
      h(
        "div.actions",
        waiting > 1 && [step("k", "Previous", previous), step("j", "Next", next)],
        decision("", "s", "Send back", sendBack),
        decision(".primary", "a", "Accept", accept),
      ),
    ),
    h(
      "div.evidence",
      { key: task.id, onmount: pin },
      facts({
        "Why it is doubted": doubtList(doubts),
        Goal: prose(task.goal),
        "The agent's report": prose(attempt?.report),
        Check: attempt?.check && checkRun(attempt.check),
      }),
      diff ? diffView(diff) : h("p.hint", "It changed nothing, or its diff was not kept."),
    ),
  );
}

/** It gives the version that is on show, so no one decides on a change that they have not seen. */
function decide(action, fanout, { task, version }, { done, effect, ...dialog }) {
  confirmAction({
    ...dialog,
    describe: () => [h("b", task.title), h("p.muted", effect)],
    act: (text) =>
      api.actOnTask(fanout.group_id, { task_id: task.id, version, action, text }).then(() => done),
  });
}

function accept(fanout, details) {
  decide("accept", fanout, details, {
    heading: "Accept this change?",
    effect: "The job's next runner checks it again and lands it, with no agent.",
    verb: "Accept",
    done: "The change is accepted.",
  });
}

function sendBack(fanout, details) {
  decide("send_back", fanout, details, {
    heading: "Send this change back?",
    effect: "Its task gets fresh attempts. The agent is told the doubts, and whatever you add.",
    field: { name: `answer ${details.task.id}`, label: "Message (optional)", most: MAX_ANSWER_CHARS },
    verb: "Send back",
    done: "The change is sent back.",
  });
}

function nothing({ group_id: id, kind, counts }) {
  const start = ["If no runner is at work, start one with your options:", command(`run --resume ${id}`)];
  return empty("No change waits for you", kind === "job" && counts.ready > 0 && start);
}
