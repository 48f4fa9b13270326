// What a fan-out knows: its notes by type, and what the gate turned away.

import { go, param, withParams } from "../../address.js";
import * as api from "../../api.js";
import { h } from "../../dom.js";
import { counted } from "../../format.js";
import { filters } from "../../components/navigation.js";
import { panel } from "../../components/panel.js";
import { empty } from "../../components/states.js";
import { fanoutHeader, progress, titleOf } from "../fanout.js";
import { noteRow, statusOf } from "./note.js";
import { rejectionsPanel } from "./rejections.js";

const HEADINGS = { RESULT: "Results", CLAIM: "Claims", FAIL: "Dead ends", FACT: "Facts" };
const MAX_QUERY_CHARS = 400;

export const board = {
  section: "Overview",
  reloadsOn: ["past", "q"],
  ticks: ({ notes }) => notes.some((note) => note.status === "active" && note.expires_at),
  title: ({ fanout }) => `Board of ${titleOf(fanout)}`,
  load: (id) => api.board(id, Boolean(param("past")), (param("q") ?? "").slice(0, MAX_QUERY_CHARS)),

  draw({ fanout, notes, older, rejections }) {
    const query = (param("q") ?? "").trim().replaceAll(/\s+/g, " ");
    const known = notes.filter((note) => param("past") || statusOf(note) === "active");
    const found = known.filter((note) => matches(note, query.toLowerCase()));
    const groups = Object.keys(HEADINGS)
      .filter((type) => type === (param("type") ?? type))
      .map((type) => [type, found.filter((note) => note.type === type)])
      .filter(([, members]) => members.length);
    return [
      fanoutHeader(fanout, "boards"),
      toolbar(found),
      older > 0 &&
        !query &&
        h("p.meta", `These are the newest notes. Search to find ${counted(older, "older note")}.`),
      h(
        "div.columns",
        h("div.stack", groups.length ? groups.map((each) => group(...each, fanout, query)) : nothing(known)),
        h("aside.stack", panel("Subtasks", progress(fanout)), rejectionsPanel(rejections)),
      ),
    ];
  },
};

function matches(note, query) {
  return [note.content, note.writer_label, note.key, `n${note.id}`].some((text) =>
    text?.toLowerCase().includes(query),
  );
}

function toolbar(notes) {
  const option = (type, text) => ({
    text,
    href: withParams({ type }),
    current: type === param("type"),
    count: notes.filter((note) => note.type === (type ?? note.type)).length,
  });
  const set = (changes) => go(withParams(changes), { replace: true });
  return h(
    "div.toolbar",
    filters(
      "Type of note",
      [option(undefined, "All"), Object.entries(HEADINGS).map((pair) => option(...pair))].flat(),
    ),
    h("input", {
      type: "search",
      "aria-label": "Search notes",
      placeholder: "Search notes, writers and keys",
      value: param("q"),
      oninput: ({ target }) => set({ q: target.value }),
    }),
    h(
      "label.check",
      { title: "Superseded, retracted and expired notes" },
      h("input", {
        type: "checkbox",
        checked: Boolean(param("past")),
        onchange: ({ target }) => set({ past: target.checked && "1" }),
      }),
      "Show past notes",
    ),
  );
}

function group(type, notes, fanout, query) {
  return h(
    "section.group",
    { key: type, "data-type": type, "aria-label": HEADINGS[type] },
    h("h2", HEADINGS[type], h("span.count", notes.length)),
    h(
      "ul.rows",
      notes.map((note) => noteRow(note, fanout, query)),
    ),
  );
}

function nothing(notes) {
  if (notes.length) {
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
