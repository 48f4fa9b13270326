// Pausing, resuming and cancelling a job or a mission. A mission is named, so that none can reach a later one.

import * as api from "../../api.js";
import { h } from "../../dom.js";
import { budgetOf, counted } from "../../format.js";
import { control } from "../../components/control.js";
import { confirmAction } from "../../components/dialog.js";
import { toast, toastFailure } from "../../components/toast.js";
import { redraw, refresh } from "../../signals.js";

const PAUSE = { word: "pause", verb: "Pause", doing: "Pausing…", done: "Paused. No new work starts." };
const RESUME = { word: "resume", verb: "Resume", doing: "Resuming…", done: "Resumed." };
// The button turns into its opposite, so it stays busy for longer than a hand takes to press twice.
const LEAST_BUSY_MS = 700;
const MAX_BUDGET_CHARS = 40;

let busy = null;

export function fanoutControls(work) {
  if (work.job) return !work.fanout.ended_at && jobControls(work);
  return work.mission && !work.mission.ended_at && missionControls(work);
}

function jobControls({ fanout, job, states }) {
  const order = (word, budget) => api.actOnJob(fanout.group_id, { control: word, budget });
  const running = (states.running ?? 0) + (states.checking ?? 0) + (states.queued ?? 0);
  return [
    fanout.paused && job.is_budget_spent ? raiseBudget(fanout, job, order) : toggle(fanout.paused, order),
    cancel("job", order, [
      h("p", `It stops ${counted(running, "attempt")} now, and cancels every task that is open.`),
      h("p.muted", "What has landed stays. To let those attempts finish, pause it instead."),
    ]),
  ];
}

/** A mission that no process runs can be resumed only from a terminal. */
function missionControls({ fanout, mission }) {
  const order = (word) => api.actOnMission(mission.session_id, { mission_id: mission.id, control: word });
  const isPaused = mission.status === "paused";
  return [
    !(isPaused && fanout.need === "no_coordinator") && toggle(isPaused, order),
    cancel("mission", order, [
      h("blockquote", mission.goal),
      h("p.muted", "Every open task is cancelled with it. This cannot be undone."),
    ]),
  ];
}

function toggle(isPaused, order) {
  const next = isPaused ? RESUME : PAUSE;
  async function onclick() {
    if (busy) return;
    busy = next;
    redraw();
    await order(next.word).then(
      () => toast(next.done),
      (problem) => toastFailure(`${next.verb}: ${problem.message}`),
    );
    refresh();
    setTimeout(() => {
      busy = null;
      redraw();
    }, LEAST_BUSY_MS);
  }

  return control("", { onclick, "aria-disabled": Boolean(busy) }, busy?.doing ?? next.verb);
}

function raiseBudget(fanout, { budget }, order) {
  const onclick = () =>
    confirmAction({
      heading: "Resume with a larger budget",
      describe: () =>
        h("p.muted", `Its budget of ${budgetOf(budget)} is spent. The new one counts that too.`),
      field: {
        name: `budget ${fanout.group_id}`,
        label: "Budget, as US dollars or as 50m-tokens",
        most: MAX_BUDGET_CHARS,
        rows: 1,
        ifEmpty: "Give a budget first.",
      },
      verb: RESUME.verb,
      act: (text) => order(RESUME.word, text).then(() => RESUME.done),
    });
  return control("", { onclick }, RESUME.verb);
}

function cancel(kind, order, effects) {
  const onclick = () =>
    confirmAction({
      heading: `Cancel this ${kind}?`,
      describe: () => effects,
      verb: `Cancel ${kind}`,
      danger: true,
      act: () => order("cancel").then(() => `The ${kind} is cancelled.`),
    });
  return control(".risky", { onclick }, `Cancel ${kind}`);
}
