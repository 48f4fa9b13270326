// The graph of the tasks that depend on one another.

import { param } from "../../address.js";
import { h } from "../../dom.js";
import { counted } from "../../format.js";
import { tabStopAmong, walkLinks } from "../../components/arrows.js";
import { nameOf, toneOf } from "../../components/badge.js";
import { empty } from "../../components/states.js";
import { layOut, sourcesOf } from "./layout.js";
import { taskLinks } from "./tasks.js";

const MAX_CARDS = 40;
const CARDS = { width: 176, height: 72, gap: 12, stepGap: 64, rows: MAX_CARDS };
const DOTS = { width: 24, height: 24, gap: 4, stepGap: 64, rows: 16 };
const MAX_LINES = 200;
// So that status is never told by colour alone.
const SIGNS = {
  done: "✓",
  checking: "?",
  running: "▸",
  ready: "○",
  delayed: "○",
  todo: "·",
  blocked: "!",
  held: "!",
  failed: "✕",
  cancelled: "–",
};

/** Tasks that were not `found` stay, faded, since the lines mean nothing without them. */
export function graph(found, all) {
  const [link, chosen, wanted] = [taskLinks(), param("task"), new Set(found)];
  const sources = new Set(all.flatMap(sourcesOf));
  const tied = all.filter((task) => sources.has(task) || sourcesOf(task).length > 0);
  if (!tied.length) return empty("No task depends on another", "The list has them all.");
  const tabindex = tabStopAmong(tied, (task) => task.id === chosen);
  const node = (task, size, place) =>
    drawNode(task, size, {
      ...link(task),
      ...place,
      tabindex: tabindex(task),
      "data-faded": !wanted.has(task),
    });
  const loose = all.length - tied.length;
  return h(
    "div.graph",
    { role: "group", "aria-label": "Task graph", onkeydown: walkLinks },
    diagram(tied, node, chosen),
    loose > 0 && h("p.hint", `The list also has ${counted(loose, "independent task")}.`),
  );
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
    "data-kind": to.held_by.includes(from.id) ? "holds" : to.spawner === from ? "spawned" : "needs",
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
    h("span.state", h("b", `${SIGNS[task.state]} ${nameOf(task.state)}`), remark || task.runs.at(-1)?.label),
    h("span.goal", task.shortTitle),
  );
}
