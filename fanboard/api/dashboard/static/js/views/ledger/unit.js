// One unit: its terms, its sessions, its bookmarks and its history.

import { offsetParam, param } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { words } from "../../format.js";
import { badge } from "../../components/badge.js";
import { moment } from "../../components/moment.js";
import { paged } from "../../components/paged.js";
import { facts, panel, prose } from "../../components/panel.js";
import { artifactDetail } from "./artifact.js";
import { PAGE_SIZE, sessionName, statusReason } from "./heading.js";

export const unit = {
  section: "Ledger",
  reloadsOn: ["id", "history", "bookmarks", "sessions"],
  everyMs: 3000,
  title: (data) => data.unit.title,

  async load() {
    const id = param("id");
    const offsets = { history_offset: offsetParam("history"), bookmarks_offset: offsetParam("bookmarks") };
    const [found, sessions] = await Promise.all([
      api.unit({ id, ...offsets }),
      api.ledger("listSessions", { unitId: id, offset: offsetParam("sessions") }),
    ]);
    return { ...found, sessions };
  },

  draw: ({ unit, status_change: change, history, bookmarks, sessions }) => [
    h(
      "header.heading",
      h("div.line", h("h1", unit.title), badge(unit.status)),
      statusReason(change),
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
      h("div.stack", listPanel("Bookmarks", bookmarks, bookmark), listPanel("History", history, event)),
      h("aside.stack", terms(unit), listPanel("Sessions", sessions, session)),
    ),
  ],
};

function listPanel(heading, { items, nextOffset: next }, row) {
  const [draw, nothing] = [() => h("ul.flush", items.map(row)), h("p.hint", "None yet.")];
  return panel(heading, paged({ items, next, size: PAGE_SIZE, name: heading.toLowerCase(), draw, nothing }));
}

function terms({ lead, objective, acceptance, scope }) {
  return panel(
    "Terms",
    facts({
      Lead: sessionName(lead),
      Objective: prose(objective),
      Acceptance: prose(acceptance),
      Scope: prose(scope.entityIds.join(", ")),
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
    prose(description),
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
    prose(reason),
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
