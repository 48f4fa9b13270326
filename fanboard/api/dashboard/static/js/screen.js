// What is on show: who is signed in, the route, its latest data, and the polling that keeps that fresh.

import { param } from "./address.js";
import * as api from "./api.js";
import { allowControls } from "./components/control.js";
import { poll } from "./poll.js";
import { routeOf } from "./routes.js";
import { redraw, signOut } from "./signals.js";

const EVERY_MS = 2000;
const HEALTH_EVERY_MS = 3000;
// A search is sent once its typing has paused for this long.
const TYPING_MS = 150;
// `isCurrent` is whether there has been an answer for the address as it is now.
const NO_VIEW = { route: null, data: null, problem: null, isCurrent: false };

export const screen = { identity: null, health: {}, ...NO_VIEW };

let asked = null;
let stopPolling = () => {};
let stopPollingHealth = () => {};

/** Health is asked for apart, since the views come from Postgres and are still shown while Redis is away. */
export function open(identity) {
  close();
  screen.identity = identity;
  allowControls(identity.role === "admin");
  stopPollingHealth = poll(api.health, HEALTH_EVERY_MS, (health) => {
    screen.health = health;
    redraw();
  });
  follow();
}

export function close() {
  stopPolling();
  stopPollingHealth();
  Object.assign(screen, { identity: null, health: {}, ...NO_VIEW });
}

/** Show what the address names. Returns whether that is another page, and not just other parameters. */
export function follow() {
  const moved = screen.route?.path !== location.pathname;
  if (moved) Object.assign(screen, NO_VIEW, { route: routeOf(location.pathname) });
  const { view } = screen.route;
  const asking = JSON.stringify([view.reloadsOn.map(param), isKnown(view)]);
  if (moved || asking !== asked) reload();
  asked = asking;
  return moved;
}

export function reload() {
  stopPolling();
  if (!screen.route) return;
  const { view, id } = screen.route;
  const load = () => (isKnown(view) ? view.load(id) : Promise.reject(new api.Problem("invalid")));
  screen.isCurrent = false;
  const isTyping = document.activeElement.matches("[type=search]");
  stopPolling = poll(load, view.everyMs ?? EVERY_MS, receive, isTyping ? TYPING_MS : 0);
}

function isKnown({ choices = {} }) {
  return Object.entries(choices).every(([name, values]) => !param(name) || values.includes(param(name)));
}

/** An outage leaves the last data on show. A thing that is gone does not stay. */
function receive({ data, problem = null }) {
  if (problem?.code === "unauthorized") return signOut("The key is no longer valid. Sign in again.");
  Object.assign(screen, { problem, isCurrent: true });
  if (data || ["not_found", "invalid"].includes(problem.code)) screen.data = data;
  redraw();
}
