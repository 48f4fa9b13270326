// What a fan-out knows: its notes by type, or those that a search finds.

import { go, param, withParams } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { counted } from "../../format.js";
import { filters, searchBox } from "../../components/navigation.js";
import { panel } from "../../components/panel.js";
import { empty } from "../../components/states.js";
import { countsOf, fanoutHeader, progress, titleOf } from "../fanout.js";
import { noteRow, statusOf } from "./note.js";
import { reasonsPanel } from "./rejections.js";

const HEADINGS = { RESULT: "Results", CLAIM: "Claims", FAIL: "Dead ends", FACT: "Facts" };

export const board = {
  section: "Overview",
  reloadsOn: ["past", "q"],
  choices: { type: Object.keys(HEADINGS) },
  ticks: ({ notes }) => notes.some((note) => note.status === "active" && note.expires_at),
  title: ({ fanout }) => `Board of ${titleOf(fanout)}`,

  async load(id) {
    const [past, query] = [Boolean(param("past")), param("q")?.trim()];
    return { past, query, ...(await api.board(id, { past, query })) };
  },

  draw({ past, query, fanout, notes, older, rejections }) {
    const known = notes.filter((note) => past || query || statusOf(note) === "active");
    const shown = known.filter((note) => note.type === (param("type") ?? note.type));
    const groups = query
      ? [group("Best matches", null, shown, fanout, query)]
      : Object.entries(HEADINGS).map(([type, heading]) =>
          group(
            heading,
            type,
            shown.filter((note) => note.type === type),
            fanout,
          ),
        );
    return [
      fanoutHeader(fanout, "boards"),
      toolbar(known),
      older > 0 &&
        !query &&
        h("p.meta", `These are the newest notes. Search to find ${counted(older, "older note")}.`),
      h(
        "div.columns",
        h("div.stack", shown.length ? groups : nothing(query || known.length)),
        h("aside.stack", panel("Progress", progress(countsOf(fanout))), reasonsPanel(rejections)),
      ),
    ];
  },
};

function toolbar(notes) {
  const option = (type, text) => ({
    text,
    href: withParams({ type }),
    current: type === param("type"),
    count: notes.filter((note) => note.type === (type ?? note.type)).length,
  });
  return h(
    "div.toolbar",
    filters(
      "Type of note",
      [option(undefined, "All"), Object.entries(HEADINGS).map((pair) => option(...pair))].flat(),
    ),
    searchBox("Search notes, or give a writer or an id"),
    h(
      "label.check",
      { title: "Superseded, retracted and expired notes" },
      h("input", {
        type: "checkbox",
        checked: Boolean(param("past")),
        onchange: ({ target }) => go(withParams({ past: target.checked && "1" }), { replace: true }),
      }),
      "Show past notes",
    ),
  );
}

function group(heading, type, notes, fanout, query) {
  if (!notes.length) return null;
  return h(
    "section.group",
    { key: heading, "data-type": type, "data-tone": !type && "accent", "aria-label": heading },
    h("h2", heading, h("span.count", notes.length)),
    h(
      "ul.rows",
      notes.map((note) => noteRow(note, fanout, query)),
    ),
  );
}

function nothing(isNarrowed) {
  if (isNarrowed) {
    return empty(
      "No note matches",
      h("a", { href: withParams({ q: null, type: null }) }, "Clear the search and filter"),
    );
  }
  return empty(
    "The board is empty",
    "A note appears here as soon as ",
    h("code", "share_note"),
    " has verified it.",
  );
}
