// The ledger's units, with their leads.

import { offsetParam, param, withParams } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { badge, nameOf } from "../../components/badge.js";
import { filters, searchBox } from "../../components/navigation.js";
import { paged } from "../../components/paged.js";
import { empty } from "../../components/states.js";
import { PAGE_SIZE, ledgerHeader, sessionName, statusReason, unitAddress } from "./heading.js";

const STATUSES = ["planned", "active", "blocked", "complete"];

export const units = {
  section: "Ledger",
  reloadsOn: ["q", "status", "offset"],
  choices: { status: STATUSES },
  everyMs: 3000,
  title: () => "Ledger",
  load: () => api.units({ query: param("q"), status: param("status"), offset: offsetParam() }),
  draw: ({ items, next_offset: next }) => [
    ledgerHeader("units"),
    h("div.toolbar", filters("Status", [undefined, ...STATUSES].map(option)), searchBox("Search units")),
    paged({ items, next, size: PAGE_SIZE, draw: () => h("ul.rows", items.map(row)), nothing: nothing() }),
  ],
};

function option(status) {
  const href = withParams({ status, offset: null });
  return { href, text: status ? nameOf(status) : "All", current: status === param("status") };
}

function row({ unit, status_change: change }) {
  return h(
    "li",
    { key: unit.id },
    h("div.line", h("a.name", { href: unitAddress(unit) }, unit.title), badge(unit.status)),
    unit.status === "blocked" && statusReason(change),
    h("p.gist.muted", unit.objective),
    h(
      "div.meta",
      h("code", unit.id),
      h("span", "Led by ", sessionName(unit.lead)),
      h("span", `Revision ${unit.revision}`),
    ),
  );
}

function nothing() {
  const showAll = h("a", { href: "/ui/ledger" }, "Show all units");
  if (param("q")) return empty("No unit matches", showAll);
  if (param("status")) return empty(`No unit is ${param("status")}`, showAll);
  return empty("No units yet", [
    "A unit is a piece of work with one lead. Make one with ",
    h("code", "fanboard coordination createUnit"),
    ".",
  ]);
}
