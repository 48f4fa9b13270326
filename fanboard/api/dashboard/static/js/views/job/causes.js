// A job's failed tasks, by cause.

import { h } from "../../dom.js";
import { counted } from "../../format.js";
import { command } from "../../components/command.js";
import { panel } from "../../components/panel.js";
import { retryFailuresControl, tellFailuresControl } from "../mission/failure-controls.js";
import { narrowing, taskLinks } from "../mission/tasks.js";

export function causesPanel(work) {
  const [link, { causes, other_causes: others }] = [taskLinks(), work.job];
  const row = ({ id, text, count, example, example_line: line }) =>
    h(
      "li.cause",
      { key: id },
      h(
        "div",
        h("div.line", h("a", narrowing({ cause: id }), h("b", counted(count, "task"))), h("code.muted", id)),
        h("p.why", text),
        h("p.gist.hint", "Such as ", h("a", link(example), example.title), ": ", line),
      ),
      h(
        "div.actions",
        retryFailuresControl(work, { cause: id }, "Retry"),
        tellFailuresControl(work, { cause: id }),
      ),
    );
  const rest = [
    `This lists ${counted(others, "other cause")} too:`,
    command(`report ${work.fanout.group_id} --json`),
  ];
  return (
    causes.length > 0 &&
    panel("Causes of failure", h("ul.flush", causes.map(row)), others > 0 && h("p.hint", rest))
  );
}
