// What surrounds every view: the navigation, who is signed in, and whether the service is well.

import { h } from "./dom.js";
import { brand } from "./components/brand.js";
import { failure, loading } from "./components/states.js";
import { signOut } from "./signals.js";
import { switchTheme } from "./theme.js";
import { healthWarning } from "./views/overview/health.js";

const SECTIONS = { Overview: "/ui/", Schedules: "/ui/schedules", Topics: "/ui/topics", Ledger: "/ui/ledger" };
const FINAL = ["not_found", "invalid"];

export function shell({ identity, health, route, data, problem }) {
  const trouble = healthWarning(health);
  const isRetrying = problem && !FINAL.includes(problem.code);
  const warning = data && problem ? `${problem.message} This is the last that it showed.` : trouble;
  // The overview has the tiles, and a view that could not be loaded says why itself.
  const warns = data && (problem || route.path !== "/ui/");
  return [
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to the content"),
    topBar(identity, route.view.section, isRetrying ? "Retrying" : trouble && "Degraded"),
    warns && warning && h("p.warning", { role: "alert" }, warning),
    h(
      "main",
      { key: route.path, tabindex: -1 },
      data ? route.view.draw(data, health) : problem ? failure(problem) : loading(),
    ),
  ];
}

function topBar(identity, section, unwell) {
  return h(
    "header.top",
    h("a.home", { href: "/ui/", "aria-label": "Fanboard" }, brand()),
    h(
      "nav",
      { "aria-label": "Sections" },
      Object.entries(SECTIONS).map(([name, href]) =>
        h("a", { href, "aria-current": name === section }, name),
      ),
    ),
    h("span.pulse", { "data-tone": unwell ? "warn" : "good" }, unwell || "Live"),
    h("span.who", { title: `Signed in as ${identity.actor}` }, identity.tenant),
    identity.role !== "admin" && h("span.badge", { "data-tone": "plain" }, "Read only"),
    h(
      "button.quiet",
      { onclick: switchTheme, "aria-label": "Switch between light and dark", title: "Light or dark" },
      h("span.half-moon"),
    ),
    h("button.quiet", { onclick: () => signOut() }, "Sign out"),
  );
}
