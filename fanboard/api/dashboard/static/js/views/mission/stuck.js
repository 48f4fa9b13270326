// The subtasks that will not move until someone acts.

import { h } from "../../dom.js";
import { counted } from "../../format.js";
import { badge, nameOf } from "../../components/badge.js";
import { panel } from "../../components/panel.js";
import { taskControls } from "./controls.js";
import { isOpen, isStuck, taskLinks } from "./tasks.js";

export function stuckPanel(tasks, fanout) {
  const link = taskLinks();
  const row = (task) =>
    h(
      "li.stuck",
      { key: task.id },
      h(
        "div",
        h("div.line", badge(task.state), h("a.name", link(task), task.goal)),
        h("p.muted", why(task, link)),
      ),
      taskControls(task, fanout),
    );
  const stuck = tasks.filter(isStuck);
  return stuck.length > 0 && panel("Needs you", h("ul.flush.capped", stuck.map(row)));
}

function why(task, link) {
  const [holder, ...others] = task.needs.filter((parent) => task.held_by.includes(parent.id));
  const waiting = task.blocks.filter(isOpen).length;
  return [
    holder
      ? ["Held by ", h("a", link(holder), holder.goal), ` (${nameOf(holder.state).toLowerCase()})`]
      : task.reason,
    others.length > 0 && ` and ${others.length} more`,
    waiting > 0 && ` · blocks ${counted(waiting, "subtask")}`,
  ];
}
