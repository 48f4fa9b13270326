// What surrounds every view: the navigation, who is signed in, and whether the data is fresh.

import { h } from "./dom.js";
import { brand } from "./components/brand.js";
import { failure, loading } from "./components/states.js";
import { signOut } from "./signals.js";
import { switchTheme } from "./theme.js";

const SECTIONS = { Overview: "/ui/", Ledger: "/ui/ledger" };

export function shell(identity, { route, data, problem }) {
  return [
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to the content"),
    topBar(identity, route.view.section, problem),
    data && problem && h("p.stale", { role: "alert" }, `${problem.message} This is the last that it showed.`),
    h(
      "main",
      { key: route.path, tabindex: -1 },
      data ? route.view.draw(data) : problem ? failure(problem) : loading(),
    ),
  ];
}

function topBar(identity, section, problem) {
  return h(
    "header.top",
    h("a", { href: "/ui/", "aria-label": "Fanboard" }, brand()),
    h(
      "nav",
      { "aria-label": "Sections" },
      Object.entries(SECTIONS).map(([name, href]) =>
        h("a", { href, "aria-current": name === section }, name),
      ),
    ),
    h("span.pulse", { "data-tone": problem ? "warn" : "good" }, problem ? "Retrying" : "Live"),
    h("span.who", { title: `Signed in as ${identity.actor}` }, identity.tenant),
    h(
      "button.quiet",
      { onclick: switchTheme, "aria-label": "Switch between light and dark", title: "Light or dark" },
      h("span.half-moon"),
    ),
    h("button.quiet", { onclick: () => signOut() }, "Sign out"),
  );
}
