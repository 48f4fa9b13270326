// The graph of the tasks that depend on one another.

import { param } from "../../address.js";
import { h } from "../../dom.js";
import { counted } from "../../format.js";
import { tabStopAmong, walkLinks } from "../../components/arrows.js";
import { nameOf, toneOf } from "../../components/badge.js";
import { empty } from "../../components/states.js";
import { taskCount } from "../fanout.js";
import { layOut, sourcesOf } from "./layout.js";
import { shortTitles, taskLinks } from "./tasks.js";

const MAX_CARDS = 40;
const CARDS = { width: 176, height: 72, gap: 12, stepGap: 64, rows: MAX_CARDS };
const DOTS = { width: 24, height: 24, gap: 4, stepGap: 64, rows: 16 };
const MAX_LINES = 200;
// So that status is never told by colour alone.
const SIGNS = {
  done: "✓",
  queued: "↓",
  checking: "?",
  running: "▸",
  ready: "○",
  delayed: "○",
  todo: "·",
  doubted: "!",
  blocked: "!",
  held: "!",
  failed: "✕",
  cancelled: "–",
};

const HOLDING = ["failed", "cancelled", "held"];

/** Tasks that were not found stay, faded, since the lines mean nothing without them. */
export function graph({ fanout, tasks, next_offset: isCut }) {
  const [link, chosen, tied] = [taskLinks(), param("task"), linked(tasks)];
  if (!tied.length) return empty("No task depends on another", "The list has them all.");
  const tabindex = tabStopAmong(tied, (task) => task.id === chosen);
  const node = (task, size, place) =>
    drawNode(task, size, {
      ...link(task),
      ...place,
      tabindex: tabindex(task),
      "data-faded": !task.is_found,
    });
  const rest = taskCount(fanout) - tied.length;
  const hint = isCut
    ? `The graph has no room for ${counted(rest, "more task")}. Search or filter to bring some in.`
    : `The list also has ${counted(rest, "independent task")}.`;
  return h(
    "div.graph",
    { role: "group", "aria-label": "Task graph", onkeydown: walkLinks },
    diagram(tied, node, chosen),
    rest > 0 && h("p.hint", hint),
  );
}

/** Each gains `needs`, `spawnedBy` and `shortTitle`. */
function linked(tasks) {
  const titles = shortTitles(tasks);
  const byId = new Map(tasks.map((task) => [task.id, { ...task, shortTitle: titles.get(task.id) }]));
  for (const task of byId.values()) {
    task.needs = task.parents.map((id) => byId.get(id));
    task.spawnedBy = byId.get(task.spawner);
  }
  return [...byId.values()];
}

function diagram(tasks, node, chosen) {
  const size = tasks.length > MAX_CARDS ? DOTS : CARDS;
  const { places, width, height } = layOut(tasks, size);
  const lines = tasks.flatMap((to) =>
    sourcesOf(to).map((from) => ({ from, to, chosen: from.id === chosen || to.id === chosen })),
  );
  const shown = lines.length > MAX_LINES ? lines.filter((line) => line.chosen) : lines;
  const box = { "--width": `${size.width}px`, "--height": `${size.height}px` };
  return h(
    "div.scroller",
    h(
      "div.diagram",
      box,
      h(
        "svg",
        { width, height, "aria-hidden": true },
        shown.map((line) => drawLine(line, places, size)),
      ),
      [...places].map(([task, { x, y }]) => node(task, size, { "--x": `${x}px`, "--y": `${y}px` })),
    ),
  );
}

function drawLine({ from, to, chosen }, places, { width, height }) {
  const [start, end] = [places.get(from), places.get(to)];
  const [x1, y1, x2, y2] = [start.x + width, start.y + height / 2, end.x, end.y + height / 2];
  const middle = (x1 + x2) / 2;
  return h("path", {
    d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}`,
    "data-kind":
      to.spawnedBy === from ? "spawned" : to.held_by && HOLDING.includes(from.state) ? "holds" : "needs",
    "data-chosen": chosen,
  });
}

function drawNode(task, size, attributes) {
  const described = `${nameOf(task.state)}: ${task.title}`;
  const shared = { ...attributes, key: task.id, "data-tone": toneOf(task.state), title: described };
  if (size === DOTS) return h("a.node.dot", { ...shared, "aria-label": described }, SIGNS[task.state]);
  const remark =
    task.attempts > 1 ? `try ${task.attempts} of ${task.max_attempts}` : task.verifier && "verifier";
  return h(
    "a.node",
    shared,
    h("span.state", h("b", `${SIGNS[task.state]} ${nameOf(task.state)}`), remark || task.label),
    h("span.goal", task.shortTitle),
  );
}
