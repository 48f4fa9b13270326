// What stands in for content that is absent, on its way, or out of reach.

import { h } from "../dom.js";
import { refresh } from "../signals.js";

export const empty = (heading, ...advice) => h("div.empty", h("h2", heading), h("p", advice));

export const loading = () => h("p.loading", { role: "status" }, "Loading…");

export function failure(problem) {
  const gone = problem.code === "not_found";
  return h(
    "div.empty",
    { role: "alert" },
    h("h1", gone ? "Not found" : "This could not be loaded"),
    h("p", problem.message, gone && " It may have been deleted, or belong to another tenant."),
    gone
      ? h("a.button", { href: "/ui/" }, "Go to the overview")
      : h("button", { onclick: () => refresh() }, "Try again"),
  );
}
