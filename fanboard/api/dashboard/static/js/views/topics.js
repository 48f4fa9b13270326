// What boards remember across runs: the list of topics, and one topic's notes.

import { offsetParam, param } from "../address.js";
import * as api from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { moment } from "../components/moment.js";
import { searchBox } from "../components/navigation.js";
import { paged } from "../components/paged.js";
import { empty } from "../components/states.js";
import { noteRow } from "./board/note.js";
import { topicAddress } from "./fanout.js";

const NOTES_A_PAGE = 100;

export const topics = {
  section: "Topics",
  reloadsOn: ["after"],
  everyMs: 5000,
  title: () => "Topics",
  load: () => api.topics({ after: param("after") }),
  draw: ({ topics, next }) => [
    h("header.heading", h("h1", "Topics"), h("p.muted", "Facts and dead ends that later runs remember.")),
    paged({
      items: topics,
      next,
      name: "after",
      draw: (items) => h("ul.rows", items.map(row)),
      nothing: empty("No topics yet", "Runs that are given the same ", h("code", "--topic"), " share one."),
    }),
  ],
};

function row({ name, facts, fails, runs, last_note_at: lastNoteAt }) {
  return h(
    "li",
    { key: name },
    h("div.line", h("a.name", { href: topicAddress(name) }, name)),
    h(
      "div.meta",
      [counted(facts, "fact"), counted(fails, "dead end"), counted(runs, "run")].map((text) =>
        h("span", text),
      ),
      h("span", "last note ", moment(lastNoteAt)),
    ),
  );
}

export const topic = {
  section: "Topics",
  reloadsOn: ["name", "q", "offset"],
  everyMs: 5000,
  title: ({ name }) => name,

  async load() {
    const [name, query] = [param("name"), param("q")?.trim()];
    return { name, query, ...(await api.topic({ topic: name, query, offset: offsetParam() })) };
  },

  draw: ({ name, query, notes, next_offset: next }) => [
    h(
      "header.heading",
      h("h1", name),
      h("p.muted", h("a", { href: "/ui/topics" }, "Topics"), query ? " / best first" : " / newest first"),
    ),
    h("div.toolbar", searchBox("Search this topic")),
    paged({
      items: notes,
      next,
      size: NOTES_A_PAGE,
      draw: (items) =>
        h(
          "ul.rows",
          items.map((note) => noteRow(note, { topic: name }, query)),
        ),
      nothing: query
        ? empty("No note matches", "A search finds whole words, paths, identifiers and ids.")
        : empty("This topic remembers nothing"),
    }),
  ],
};
