// What stands in for content that is absent, on its way, or out of reach.

import { h } from "../dom.js";
import { refresh } from "../signals.js";

export const empty = (heading, ...advice) => h("div.empty", h("h2", heading), h("p", advice));

export const loading = () => h("p.loading", { role: "status" }, "Loading…");

export function failure(problem) {
  const told = (heading, text, way) => h("div.empty", { role: "alert" }, h("h1", heading), h("p", text), way);
  if (problem.code === "not_found") {
    const text = `${problem.message} It may have been deleted, or belong to another tenant.`;
    return told("Not found", text, h("a.button", { href: "/ui/" }, "Go to the overview"));
  }
  if (problem.code === "invalid") {
    const text = "Part of it names something that this page does not have. It may have been mistyped.";
    const way = location.search ? [location.pathname, "Clear the filters"] : ["/ui/", "Go to the overview"];
    return told("This address is not right", text, h("a.button", { href: way[0] }, way[1]));
  }
  return told(
    "This could not be loaded",
    problem.message,
    h("button", { onclick: () => refresh() }, "Try again"),
  );
}
