// What the ledger's views share.

import { h } from "../../dom.js";
import { tabs } from "../../components/navigation.js";

export const PAGE_SIZE = 20;

export const sessionName = (ref) => h("code", `${ref.provider}:${ref.sessionId}`);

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
