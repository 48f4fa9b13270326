// The view on show: its route, its latest data, and the polling that keeps that fresh.

import { param } from "./address.js";
import { poll } from "./poll.js";
import { routeOf } from "./routes.js";
import { redraw, signOut } from "./signals.js";

const EVERY_MS = 2000;

export const screen = { route: null, data: null, problem: null };

let asked = null;
let stopPolling = () => {};

/** Show what the address names. Returns whether that is another page, and not just other parameters. */
export function follow() {
  const moved = screen.route?.path !== location.pathname;
  if (moved) Object.assign(screen, { route: routeOf(location.pathname), data: null, problem: null });
  const asking = JSON.stringify(screen.route.view.reloadsOn.map(param));
  if (moved || asking !== asked) reload();
  asked = asking;
  return moved;
}

export function reload() {
  stopPolling();
  if (!screen.route) return;
  const { view, id } = screen.route;
  stopPolling = poll(() => view.load(id), view.everyMs ?? EVERY_MS, receive);
}

export function close() {
  stopPolling();
  Object.assign(screen, { route: null, data: null, problem: null });
}

/** An outage leaves the last data on show. A thing that is gone does not stay. */
function receive({ data, problem = null }) {
  if (problem?.code === "unauthorized") return signOut("The key is no longer valid. Sign in again.");
  screen.problem = problem;
  if (data || ["not_found", "invalid"].includes(problem.code)) screen.data = data;
  redraw();
}
