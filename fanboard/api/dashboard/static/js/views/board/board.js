// What a fan-out knows: its notes by type, or those that a search finds.

import { go, offsetParam, param, withParams } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { number, sum } from "../../format.js";
import { filters, searchBox } from "../../components/navigation.js";
import { paged } from "../../components/paged.js";
import { panel } from "../../components/panel.js";
import { empty } from "../../components/states.js";
import { countsOf, fanoutHeader, progress, titleOf } from "../fanout.js";
import { noteRow, statusOf } from "./note.js";
import { reasonsPanel } from "./rejections.js";

const HEADINGS = { RESULT: "Results", CLAIM: "Claims", FAIL: "Dead ends", FACT: "Facts" };
const PAGE_SIZE = 200;

export const board = {
  section: "Overview",
  reloadsOn: ["past", "q", "type", "offset"],
  choices: { type: Object.keys(HEADINGS) },
  ticks: ({ notes }) => notes.some((note) => note.status === "active" && note.expires_at),
  title: ({ fanout }) => `Board of ${titleOf(fanout)}`,

  async load(id) {
    const [past, query] = [Boolean(param("past")), param("q")?.trim()];
    const which = { past, query, type: param("type"), offset: offsetParam() };
    return { ...which, ...(await api.board(id, which)) };
  },

  draw({ past, query, type, fanout, notes, counts, is_cut: isCut, next_offset: next, rejections }) {
    function groups(items) {
      const matches = { heading: "Best matches", total: type ? counts[type] : sum(counts) };
      if (query) return group(matches, items, fanout, query);
      return Object.entries(HEADINGS).map(([type, heading]) =>
        group(
          { heading, type, total: counts[type] },
          items.filter((note) => note.type === type),
          fanout,
        ),
      );
    }

    const items = notes.filter((note) => past || query || statusOf(note) === "active");
    return [
      fanoutHeader(fanout, "boards"),
      toolbar(counts),
      isCut && h("p.meta", "More notes match than a search ranks. These are the best of each type."),
      h(
        "div.columns",
        paged({ items, next, size: PAGE_SIZE, draw: groups, nothing: nothing(query || type) }),
        h("aside.stack", panel("Progress", progress(countsOf(fanout))), reasonsPanel(rejections)),
      ),
    ];
  },
};

function toolbar(counts) {
  const option = (type, text) => ({
    text,
    href: withParams({ type, offset: null }),
    current: type === param("type"),
    count: type ? (counts[type] ?? 0) : sum(counts),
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
        onchange: ({ target }) =>
          go(withParams({ past: target.checked && "1", offset: null }), { replace: true }),
      }),
      "Show past notes",
    ),
  );
}

function group({ heading, type, total }, notes, fanout, query) {
  if (!notes.length) return null;
  const count = notes.length < total ? `${number(notes.length)} of ${number(total)}` : number(total);
  return h(
    "section.group",
    { key: heading, "data-type": type, "data-tone": !type && "accent", "aria-label": heading },
    h("h2", heading, h("span.count", count)),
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
