// A fan-out's work, with the tasks that the address asks for. Each load fetches only those that have changed.

import { offsetParam, param } from "../../address.js";
import * as api from "../../api.js";

let latest = new Map();

/** It says what was `sought` and in which `layout`, since the address may have moved on. */
export async function loadWork(id) {
  const [known, held] = [latest, new Map()];
  const [sought, layout] = [{ query: param("q")?.trim(), cause: param("cause") }, param("as") ?? "list"];
  const which = { ...sought, layout, state: param("status"), offset: offsetParam() };
  const work = await api.work(id, { ...which, known: [...known.keys()].join(".") });
  function whole(rows, stretches) {
    for (const { digest, sent } of stretches) held.set(digest, known.get(digest) ?? rows.splice(0, sent));
    return stretches.flatMap(({ digest }) => held.get(digest));
  }

  const tasks = whole(work.tasks, work.task_stretches);
  const attempts = whole(work.attempts, work.attempt_stretches);
  latest = held;
  return { ...work, sought, layout, tasks, attempts };
}
