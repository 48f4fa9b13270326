// Calls to the service.

import { setClock } from "./clock.js";
import { savedKey } from "./key.js";

// Longer than the service takes to give up, so that its own answer is the one shown.
const PATIENCE_MS = { GET: 15_000, POST: 60_000 };

/** A refusal, with the service's `code`, or `unreachable` if there was no answer. */
export class Problem extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

async function call(path, { body, key = savedKey() } = {}) {
  const method = body ? "POST" : "GET";
  let response, answer;
  try {
    response = await fetch(`/v1${path}`, {
      method,
      body: body && JSON.stringify(body),
      headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json" },
      credentials: "omit",
      cache: "no-store",
      signal: AbortSignal.timeout(PATIENCE_MS[method]),
    });
    answer = await response.json();
  } catch {
    throw new Problem("unreachable", "The service is not answering. Check that Fanboard is running.");
  }
  if (!response.ok)
    throw new Problem(answer.code, answer.detail ?? `The service answered ${response.status}.`);
  if (answer.now) setClock(answer.now);
  return answer;
}

const session = (id) => `/sessions/${encodeURIComponent(id)}`;

export const whoami = (key) => call("/whoami", { key });
export const health = () => call("/page/health");
export const fanouts = (ended, offset) => call(`/page/fanouts?ended=${ended}&offset=${offset}`);
export const board = (id, past = false, query = "") =>
  call(`${session(id)}/page/board?${new URLSearchParams({ past, query })}`);
export const work = (id) => call(`${session(id)}/page/work`);
export const tool = (id, name, body) => call(`${session(id)}/tools/${name}`, { body });
export const task = async (id, taskId) =>
  (await tool(id, "wait_tasks", { task_ids: [taskId], wait_seconds: 0 })).tasks[0];
export const command = (id, text) => call(`${session(id)}/commands`, { body: { text } });
export const ledger = (operation, values) =>
  call("/coordination", { body: { operation, arguments: values } });
