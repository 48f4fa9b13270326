// The subtask graph. Tasks that depend on nothing, and that nothing depends on, are tiled beneath it.

import { param } from "../../address.js";
import { h } from "../../dom.js";
import { walkLinks } from "../../components/arrows.js";
import { nameOf, toneOf } from "../../components/badge.js";
import { layOut, sourcesOf } from "./layout.js";
import { taskLinks } from "./tasks.js";

const MAX_CARDS = 40;
const CARDS = { width: 176, height: 72, gap: 12, stepGap: 64, rows: MAX_CARDS };
const DOTS = { width: 24, height: 24, gap: 4, stepGap: 64, rows: 16 };
const MAX_LINES = 200;
// So that status is never told by colour alone.
const SIGNS = {
  done: "✓",
  running: "▸",
  ready: "○",
  todo: "·",
  blocked: "!",
  held: "!",
  failed: "✕",
  cancelled: "–",
};

export function graph(tasks) {
  const link = taskLinks();
  const sources = new Set(tasks.flatMap(sourcesOf));
  const isTied = (task) => sources.has(task) || sourcesOf(task).length > 0;
  const [tied, loose] = [tasks.filter(isTied), tasks.filter((task) => !isTied(task))];
  const chosen = param("task");
  const tabStop = tasks.find((task) => task.id === chosen) ?? tied[0] ?? loose[0];
  const node = (task, size, place) =>
    drawNode(task, size, { ...link(task), ...place, tabindex: task === tabStop ? 0 : -1 });
  return h(
    "div.graph",
    { role: "group", "aria-label": "Subtask graph", onkeydown: walkLinks },
    tied.length > 0 && diagram(tied, node, chosen),
    tied.length > 0 && loose.length > 0 && h("h3", "Independent"),
    loose.length > 0 &&
      h(
        sizeFor(loose) === DOTS ? "div.loose.dots" : "div.loose",
        loose.map((task) => node(task, sizeFor(loose))),
      ),
  );
}

const sizeFor = (tasks) => (tasks.length > MAX_CARDS ? DOTS : CARDS);

function diagram(tasks, node, chosen) {
  const size = sizeFor(tasks);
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
  const described = `${nameOf(task.state)}: ${task.goal}`;
  const shared = { ...attributes, key: task.id, "data-tone": toneOf(task.state), title: described };
  if (size === DOTS) return h("a.node.dot", { ...shared, "aria-label": described }, SIGNS[task.state]);
  const remark =
    task.attempts > 1 ? `try ${task.attempts} of ${task.max_attempts}` : task.verifier && "verifier";
  return h(
    "a.node",
    shared,
    h("span.state", h("b", `${SIGNS[task.state]} ${nameOf(task.state)}`), remark || task.runs.at(-1)?.label),
    h("span.goal", task.goal),
  );
}
