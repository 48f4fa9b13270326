// A fan-out's tasks and attempts. Each load fetches only the stretches of them that have changed.

import * as api from "../../api.js";

let latest = new Map();

export async function loadWork(id) {
  const [known, held] = [latest, new Map()];
  const work = await api.work(id, { known: [...known.keys()].join(".") });
  function whole(rows, stretches) {
    for (const { digest, sent } of stretches) held.set(digest, known.get(digest) ?? rows.splice(0, sent));
    return stretches.flatMap(({ digest }) => held.get(digest));
  }

  const tasks = whole(work.tasks, work.task_stretches);
  const attempts = whole(work.attempts, work.attempt_stretches);
  latest = held;
  return { ...work, tasks, attempts };
}
