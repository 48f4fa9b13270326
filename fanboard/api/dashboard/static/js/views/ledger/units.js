// The ledger's units, with their leads.

import { offsetParam, param, withParams } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { badge, nameOf } from "../../components/badge.js";
import { filters, pager } from "../../components/navigation.js";
import { empty } from "../../components/states.js";
import { PAGE_SIZE, ledgerHeader, sessionName } from "./heading.js";

const STATUSES = [undefined, "planned", "active", "blocked", "complete"];

export const units = {
  section: "Ledger",
  reloadsOn: ["status", "offset"],
  everyMs: 3000,
  title: () => "Ledger",
  load: () => api.ledger("listUnits", { status: param("status"), offset: offsetParam() }),
  draw: (page) => [
    ledgerHeader("units"),
    h("div.toolbar", filters("Status", STATUSES.map(option))),
    page.items.length ? h("ul.rows", page.items.map(row)) : nothing(),
    pager(page.nextOffset, PAGE_SIZE),
  ],
};

function option(status) {
  const href = withParams({ status, offset: null });
  return { href, text: status ? nameOf(status) : "All", current: status === param("status") };
}

function row(unit) {
  // A unit's id may be any text, "../x" included, so it cannot be part of a path.
  const href = `/ui/ledger/unit?${new URLSearchParams({ id: unit.id })}`;
  return h(
    "li",
    { key: unit.id },
    h("div.line", h("a.name", { href }, unit.title), badge(unit.status)),
    h("p.gist", unit.objective),
    h(
      "div.meta",
      h("code", unit.id),
      h("span", "Led by ", sessionName(unit.lead)),
      h("span", `Revision ${unit.revision}`),
    ),
  );
}

function nothing() {
  if (param("status"))
    return empty(`No unit is ${param("status")}`, h("a", { href: "/ui/ledger" }, "Show all units"));
  return empty("No units yet", [
    "A unit is a piece of work with one lead. Make one with ",
    h("code", "fanboard coordination createUnit"),
    ".",
  ]);
}
