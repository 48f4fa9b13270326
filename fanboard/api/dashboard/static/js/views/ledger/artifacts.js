// Searching the evidence that sessions have indexed.

import { go, offsetParam, param, withParams } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { highlight } from "../../components/highlight.js";
import { moment } from "../../components/moment.js";
import { MAX_QUERY_CHARS } from "../../components/navigation.js";
import { paged } from "../../components/paged.js";
import { empty } from "../../components/states.js";
import { artifactDetail } from "./artifact.js";
import { PAGE_SIZE, ledgerHeader, sessionName, unitAddress } from "./heading.js";

const FIELDS = ["query", "provider", "kind"];

export const artifacts = {
  section: "Ledger",
  reloadsOn: [...FIELDS, "offset"],
  // A query of one or two characters scans, so it is repeated seldom.
  everyMs: 15_000,
  title: () => "Artifacts",

  async load() {
    const sought = Object.fromEntries(FIELDS.map((name) => [name, param(name)]));
    return { query: sought.query, ...(await api.artifacts({ ...sought, offset: offsetParam() })) };
  },

  draw: ({ query, items, next_offset: next }) => [
    ledgerHeader("artifacts"),
    searchForm(),
    paged({
      items,
      next,
      size: PAGE_SIZE,
      draw: () =>
        h(
          "ul.rows",
          items.map((found) => row(found, query)),
        ),
      nothing: nothing(),
    }),
  ],
};

function searchForm() {
  function onsubmit(event) {
    event.preventDefault();
    const typed = FIELDS.map((name) => [name, event.target.elements[name].value.trim()]);
    go(withParams({ ...Object.fromEntries(typed), offset: null }));
  }

  const field = (name, label, type) =>
    h("input", {
      name,
      type,
      value: param(name),
      maxlength: MAX_QUERY_CHARS,
      placeholder: label,
      "aria-label": label,
      "aria-keyshortcuts": type === "search" && "/",
    });
  return h(
    "form.toolbar",
    { role: "search", onsubmit },
    field("query", "Search text and metadata", "search"),
    field("provider", "Provider", "text"),
    field("kind", "Kind", "text"),
    h("button.primary", "Search"),
  );
}

function row(
  { artifact: { id, nativeId, kind, session, capturedAt }, excerpt, unit, pinned_to: pinnedTo },
  query,
) {
  const link = (relation, to) => h("a.gist", { href: unitAddress(to) }, `${relation}: ${to.title}`);
  return h(
    "li",
    { key: id },
    h("div.line", h("b.name", nativeId), h("span.badge", { "data-tone": "plain" }, kind)),
    excerpt && h("p.excerpt", highlight(excerpt, query)),
    h(
      "div.meta",
      pinnedTo.map((each) => link("Pinned to", each)),
      unit && !pinnedTo.some((each) => each.id === unit.id) && link("Its session's unit", unit),
      sessionName(session),
      moment(capturedAt),
    ),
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
