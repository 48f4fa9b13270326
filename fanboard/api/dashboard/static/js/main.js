// Starts the page: signs in, then draws whichever view the address names.

import { onNavigation } from "./address.js";
import { Problem, whoami } from "./api.js";
import { ignoreSecondPresses } from "./components/control.js";
import { closeDialog } from "./components/dialog.js";
import { render } from "./dom.js";
import { forgetKey, onKeyChangedElsewhere, saveKey, savedKey, takeKeyFromAddress } from "./key.js";
import { changePlace, moveTo, rememberFocus, returnTo } from "./place.js";
import { close, follow, open, reload, screen } from "./screen.js";
import { shell } from "./shell.js";
import { redraw, refresh, signOut } from "./signals.js";
import { applyTheme } from "./theme.js";
import { signInForm } from "./views/sign-in.js";

const RECONNECT_MS = 3000;
const NOT_A_KEY = "That key is not valid. Check that all of it was copied, and that it is for this service.";

let complaint = null;
// Takes the reader to their place, once the address's data is on show.
let takePlace = null;

function draw() {
  const { identity } = screen;
  const title = identity ? screen.data && screen.route.view.title(screen.data) : "Sign in";
  document.title = title ? `${title} · Fanboard` : "Fanboard";
  const page = identity ? shell(screen) : signInForm(signIn, complaint);
  const restoreFocus = rememberFocus();
  render(document.getElementById("app"), page);
  restoreFocus();
  if (screen.isCurrent) {
    takePlace?.();
    takePlace = null;
  }
}

async function identify(key) {
  if (!/^[!-~]+$/.test(key)) throw new Problem("unauthorized", NOT_A_KEY);
  const found = await whoami(key);
  if (found.session_id) throw new Problem("forbidden", "That is a session token. The page needs an API key.");
  return found;
}

/** A key is saved only once it has worked, so a bad link does not cost the operator a good key. */
async function signIn(key) {
  closeDialog();
  close();
  try {
    const identity = await identify(key);
    saveKey(key);
    open(identity);
  } catch (problem) {
    complaint = problem.code === "unauthorized" ? NOT_A_KEY : problem.message;
    if (["unreachable", "unavailable"].includes(problem.code) && key === savedKey()) {
      setTimeout(() => screen.identity || signIn(key), RECONNECT_MS);
    }
  }
  draw();
}

function start() {
  const key = takeKeyFromAddress() ?? savedKey();
  if (key) signIn(key.trim());
  else signOut();
}

function arrive(focus) {
  if (location.hash.includes("key=")) return start();
  closeDialog();
  const [former, moved] = [changePlace(), screen.identity && follow()];
  takePlace = former ? () => returnTo(former) : moved && focus ? () => moveTo(focus) : null;
  draw();
  if (moved && !former) returnTo({ top: 0, focus: "main" });
  else if (focus) moveTo(focus);
}

function onKeyDown(event) {
  if (document.querySelector("dialog[open]") || event.target.matches("input:not([type=checkbox])")) return;
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (!target || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  target.focus();
  target.click();
}

redraw.listen(draw);
refresh.listen(reload);
signOut.listen((message) => {
  forgetKey();
  closeDialog();
  close();
  complaint = message;
  draw();
});
onNavigation(arrive);
onKeyChangedElsewhere(start);
setInterval(() => screen.data && screen.route.view.ticks?.(screen.data) && !document.hidden && draw(), 1000);
addEventListener("keydown", onKeyDown);
ignoreSecondPresses();
applyTheme();
start();
