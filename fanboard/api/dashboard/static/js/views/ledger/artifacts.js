// Searching the evidence that sessions have indexed.

import { go, offsetParam, param, withParams } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { highlight } from "../../components/highlight.js";
import { moment } from "../../components/moment.js";
import { pager } from "../../components/navigation.js";
import { empty } from "../../components/states.js";
import { artifactDetail } from "./artifact.js";
import { PAGE_SIZE, ledgerHeader, sessionName } from "./heading.js";

const FIELDS = ["query", "provider", "kind"];

export const artifacts = {
  section: "Ledger",
  reloadsOn: [...FIELDS, "offset"],
  // A query of one or two characters scans, so it is repeated seldom.
  everyMs: 15_000,
  title: () => "Artifacts",
  load() {
    const sought = Object.fromEntries(FIELDS.map((name) => [name, param(name)]));
    return api.ledger("searchArtifacts", { ...sought, offset: offsetParam() });
  },
  draw: (page) => [
    ledgerHeader("artifacts"),
    searchForm(),
    page.items.length ? h("ul.rows", page.items.map(row)) : nothing(),
    pager(page.nextOffset, PAGE_SIZE),
  ],
};

function searchForm() {
  function onsubmit(event) {
    event.preventDefault();
    const typed = FIELDS.map((name) => [name, event.target.elements[name].value.trim()]);
    go(withParams({ ...Object.fromEntries(typed), offset: null }));
  }

  const field = (name, label, type) =>
    h("input", { name, type, value: param(name), placeholder: label, "aria-label": label });
  return h(
    "form.toolbar",
    { role: "search", onsubmit },
    field("query", "Search text and metadata", "search"),
    field("provider", "Provider", "text"),
    field("kind", "Kind", "text"),
    h("button.primary", "Search"),
  );
}

function row({ id, nativeId, kind, session, capturedAt, metadata }) {
  const query = param("query");
  return h(
    "li",
    { key: id },
    h("div.line", h("b.name", nativeId), h("span.badge", { "data-tone": "plain" }, kind)),
    Object.keys(metadata).length > 0 && h("p.gist", h("code", highlight(JSON.stringify(metadata), query))),
    h("div.meta", sessionName(session), moment(capturedAt)),
    artifactDetail(`artifact ${id}`, id, query),
  );
}

function nothing() {
  if (FIELDS.some(param))
    return empty("No artifact matches", "A search is for one exact phrase, in any case. Try fewer words.");
  return empty("No artifacts yet", "Index a session's transcript with ", [
    h("code", "fanboard capture"),
    ".",
  ]);
}
