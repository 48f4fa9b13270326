// Which view an address shows.
//
// A view has `load(id)`, which fetches its data; `draw(data, health)`; `title(data)`; its `section`;
// and `reloadsOn`, the parameters that `load` reads. It may set `everyMs`, the time between loads;
// `ticks(data)`, whether to be drawn each second; and `choices`, the values that some parameters may have.

import { h } from "./dom.js";
import { empty } from "./components/states.js";
import { board } from "./views/board/board.js";
import { rejections } from "./views/board/rejections.js";
import { artifacts } from "./views/ledger/artifacts.js";
import { unit } from "./views/ledger/unit.js";
import { units } from "./views/ledger/units.js";
import { mission } from "./views/mission/mission.js";
import { overview } from "./views/overview/overview.js";
import { review } from "./views/review.js";
import { schedules } from "./views/schedules.js";
import { topic, topics } from "./views/topics.js";

const ROUTES = [
  [/^\/ui\/$/, overview],
  [/^\/ui\/boards\/([^/]+)\/?$/, board],
  [/^\/ui\/missions\/([^/]+)\/?$/, mission],
  [/^\/ui\/rejections\/([^/]+)\/?$/, rejections],
  [/^\/ui\/review\/([^/]+)\/?$/, review],
  [/^\/ui\/schedules\/?$/, schedules],
  [/^\/ui\/topics\/?$/, topics],
  [/^\/ui\/topics\/notes$/, topic],
  [/^\/ui\/ledger\/?$/, units],
  [/^\/ui\/ledger\/unit$/, unit],
  [/^\/ui\/ledger\/artifacts$/, artifacts],
];

const nowhere = {
  reloadsOn: [],
  load: async () => ({}),
  title: () => "No such page",
  draw: () => empty("There is no such page", h("a", { href: "/ui/" }, "Go to the overview")),
};

export function routeOf(path) {
  const [pattern, view] = ROUTES.find(([candidate]) => candidate.test(path)) ?? [/^/, nowhere];
  return { path, view, id: pattern.exec(path)[1] };
}
