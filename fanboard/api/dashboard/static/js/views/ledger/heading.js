// What the ledger's views share.

import { h } from "../../dom.js";
import { moment } from "../../components/moment.js";
import { tabs } from "../../components/navigation.js";

export const PAGE_SIZE = 20;

// A unit's id may be any text, "../x" included, so it cannot be part of a path.
export const unitAddress = ({ id }) => `/ui/ledger/unit?${new URLSearchParams({ id })}`;
export const sessionName = (ref) => h("code", `${ref.provider}:${ref.sessionId}`);

/** Why a unit has its status, from the event that gave it. */
export const statusReason = (change) =>
  change && h("p.why", change.reason, h("span.muted", ` · ${change.actor}, `, moment(change.recordedAt)));

export function ledgerHeader(current) {
  return h(
    "header.heading",
    h("h1", "Ledger"),
    h("p.muted", "The lasting record of who owns which work, and of the evidence."),
    tabs("The ledger", [
      { text: "Units", href: "/ui/ledger", current: current === "units" },
      { text: "Artifacts", href: "/ui/ledger/artifacts", current: current === "artifacts" },
    ]),
  );
}
