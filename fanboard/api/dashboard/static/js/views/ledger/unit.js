// One unit: its terms, its sessions, its bookmarks and its history.

import { offsetParam, param } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { words } from "../../format.js";
import { badge } from "../../components/badge.js";
import { moment } from "../../components/moment.js";
import { pager } from "../../components/navigation.js";
import { facts, panel } from "../../components/panel.js";
import { artifactDetail } from "./artifact.js";
import { PAGE_SIZE, sessionName } from "./heading.js";

export const unit = {
  section: "Ledger",
  reloadsOn: ["id", "history", "bookmarks", "sessions"],
  everyMs: 3000,
  title: (data) => data.unit.title,

  async load() {
    const id = param("id");
    const [unit, history, bookmarks, sessions] = await Promise.all([
      api.ledger("getUnit", { id }),
      api.ledger("getUnitHistory", { id, offset: offsetParam("history") }),
      api.ledger("listBookmarks", { unitId: id, offset: offsetParam("bookmarks") }),
      api.ledger("listSessions", { unitId: id, offset: offsetParam("sessions") }),
    ]);
    return { unit, history, bookmarks, sessions };
  },

  draw: ({ unit, history, bookmarks, sessions }) => [
    h(
      "header.heading",
      h("div.line", h("h1", unit.title), badge(unit.status)),
      h(
        "p.muted",
        h("a", { href: "/ui/ledger" }, "Units"),
        " / ",
        h("code", unit.id),
        ` · revision ${unit.revision}`,
      ),
    ),
    h(
      "div.columns.wide",
      h("div.stack", paged("Bookmarks", bookmarks, bookmark), paged("History", history, event)),
      h("aside.stack", terms(unit), paged("Sessions", sessions, session)),
    ),
  ],
};

function paged(heading, page, row) {
  return panel(
    heading,
    page.items.length ? h("ul.flush", page.items.map(row)) : h("p.hint", "None yet."),
    pager(page.nextOffset, PAGE_SIZE, heading.toLowerCase()),
  );
}

function terms({ lead, objective, acceptance, scope }) {
  return panel(
    "Terms",
    facts({
      Lead: sessionName(lead),
      Objective: objective && h("p.prose", objective),
      Acceptance: acceptance && h("p.prose", acceptance),
      Scope: scope.entityIds.length > 0 && h("p.prose", scope.entityIds.join(", ")),
      "Source revision": scope.sourceRevision && h("code", scope.sourceRevision),
      "Graph revision": scope.graphRevision !== null && String(scope.graphRevision),
    }),
  );
}

function bookmark({ id, kind, description, createdAt, artifactId, legacyLocator }) {
  return h(
    "li",
    { key: id },
    h("div.line", badge(kind), moment(createdAt)),
    h("p.prose", description),
    artifactId
      ? artifactDetail(`bookmark ${id}`, artifactId)
      : h("p.hint", "Not pinned: ", legacyLocator?.locator),
  );
}

function event({ id, kind, revision, actor, recordedAt, reason, details }) {
  const said = (value) =>
    value?.provider ? sessionName(value) : typeof value === "string" ? value : JSON.stringify(value);
  return h(
    "li",
    { key: id },
    h(
      "div.line",
      h("b", words(kind)),
      h("span.muted", `revision ${revision}, by ${actor}`),
      moment(recordedAt),
    ),
    reason && h("p.prose", reason),
    h(
      "div.meta",
      Object.entries(details).map(([name, value]) => h("span", `${words(name)}: `, said(value))),
    ),
  );
}

function session({ ref, title, role, observation }) {
  return h(
    "li",
    { key: JSON.stringify(ref) },
    h("div.line", title && h("b.name", title), badge(role), observation && badge(observation.state)),
    h("div.meta", sessionName(ref), observation && h("span", "seen ", moment(observation.observedAt))),
  );
}
