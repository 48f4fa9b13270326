// Pausing, resuming and cancelling a mission. Each names the mission, so none can reach a later one.

import * as api from "../../api.js";
import { h } from "../../dom.js";
import { control } from "../../components/control.js";
import { confirmAction } from "../../components/dialog.js";
import { toast, toastFailure } from "../../components/toast.js";
import { redraw, refresh } from "../../signals.js";

const PAUSE = { word: "pause", verb: "Pause", doing: "Pausing…", done: "Paused. No new work starts." };
const RESUME = { word: "resume", verb: "Resume", doing: "Resuming…", done: "Resumed." };
// The button turns into its opposite, so it stays busy for longer than a hand takes to press twice.
const LEAST_BUSY_MS = 700;

let busy = null;

export function missionControls(mission) {
  if (mission.ended_at) return null;
  const order = (word) => api.actOnMission(mission.session_id, { mission_id: mission.id, control: word });
  const next = mission.status === "paused" ? RESUME : PAUSE;

  async function toggle() {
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

  const cancel = () =>
    confirmAction({
      heading: "Cancel this mission?",
      describe: () => [
        h("blockquote", mission.goal),
        h("p.muted", "Every open task is cancelled with it. This cannot be undone."),
      ],
      verb: "Cancel mission",
      danger: true,
      act: () => order("cancel").then(() => "The mission is cancelled."),
    });
  return [
    control("", { onclick: toggle, "aria-disabled": Boolean(busy) }, busy?.doing ?? next.verb),
    control(".risky", { onclick: cancel }, "Cancel mission"),
  ];
}
