// Starts the page: signs in, then draws whichever view the address names.

import { onNavigation } from "./address.js";
import { Problem, whoami } from "./api.js";
import { render } from "./dom.js";
import { forgetKey, onKeyChangedElsewhere, saveKey, savedKey, takeKeyFromAddress } from "./key.js";
import { close, follow, reload, screen } from "./screen.js";
import { shell } from "./shell.js";
import { redraw, refresh, signOut } from "./signals.js";
import { applyTheme } from "./theme.js";
import { signInForm } from "./views/sign-in.js";

const RECONNECT_MS = 3000;
const NOT_A_KEY = "That key is not valid. Check that all of it was copied, and that it is for this service.";

let identity = null;
let complaint = null;

function draw() {
  const title = identity ? screen.data && screen.route.view.title(screen.data) : "Sign in";
  document.title = title ? `${title} · Fanboard` : "Fanboard";
  render(document.getElementById("app"), identity ? shell(identity, screen) : signInForm(signIn, complaint));
}

async function identify(key) {
  if (!/^[!-~]+$/.test(key)) throw new Problem("unauthorized", NOT_A_KEY);
  const found = await whoami(key);
  if (found.session_id) throw new Problem("forbidden", "That is a session token. The page needs an API key.");
  return found;
}

/** A key is saved only once it has worked, so a bad link does not cost the operator a good key. */
async function signIn(key) {
  close();
  identity = null;
  try {
    identity = await identify(key);
    saveKey(key);
    follow();
  } catch (problem) {
    complaint = problem.code === "unauthorized" ? NOT_A_KEY : problem.message;
    if (["unreachable", "unavailable"].includes(problem.code) && key === savedKey()) {
      setTimeout(() => identity || signIn(key), RECONNECT_MS);
    }
  }
  draw();
}

function start() {
  const key = takeKeyFromAddress() ?? savedKey();
  if (key) signIn(key.trim());
  else signOut();
}

function arrive() {
  if (location.hash.includes("key=")) return start();
  const moved = identity && follow();
  draw();
  if (moved) {
    scrollTo(0, 0);
    document.querySelector("main").focus({ preventScroll: true });
  }
}

redraw.listen(draw);
refresh.listen(reload);
signOut.listen((message) => {
  forgetKey();
  close();
  [identity, complaint] = [null, message];
  draw();
});
onNavigation(arrive);
onKeyChangedElsewhere(start);
setInterval(() => screen.data && screen.route.view.ticks?.(screen.data) && !document.hidden && draw(), 1000);
addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input:not([type=checkbox]), textarea")) return;
  event.preventDefault();
  search.focus();
});
applyTheme();
start();
