// Detail that is fetched when it is opened, and let go when it is closed.

import { h } from "../dom.js";
import { redraw } from "../signals.js";
import { loading } from "./states.js";

const opened = new Map();

export function disclosure(key, summary, load, draw) {
  async function ontoggle({ target }) {
    opened.delete(key);
    if (!target.open) return;
    const outcome = await load().then(
      (data) => ({ data }),
      (problem) => ({ problem }),
    );
    opened.set(key, outcome);
    redraw();
  }

  const { data, problem } = opened.get(key) ?? {};
  const content = problem ? h("p.error", problem.message) : data === undefined ? loading() : draw(data);
  return h("details", { key, ontoggle }, h("summary", summary), content);
}
