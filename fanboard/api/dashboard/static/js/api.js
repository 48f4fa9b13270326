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

async function call(path, { body, key = savedKey(), requestId } = {}) {
  const method = body ? "POST" : "GET";
  let response, answer;
  try {
    response = await fetch(`/v1${path}`, {
      method,
      body: body && JSON.stringify(body),
      headers: {
        Authorization: `Bearer ${key}`,
        "Content-Type": "application/json",
        ...(requestId && { "Idempotency-Key": requestId }),
      },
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

function read(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return call(`${path}?${new URLSearchParams(given)}`);
}

const post = (path, body) => call(path, { body });
const session = (id) => `/sessions/${encodeURIComponent(id)}`;

export const whoami = (key) => call("/whoami", { key });
export const health = () => read("/page/health");
export const fanouts = (which) => read("/page/fanouts", which);
export const board = (id, which) => read(`${session(id)}/page/board`, which);
export const rejections = (id) => read(`${session(id)}/page/rejections`);
export const work = (id, which) => read(`${session(id)}/page/work`, which);
export const task = (id, which) => read(`${session(id)}/page/task`, which);
export const review = (id, which) => read(`${session(id)}/page/review`, which);
export const attempt = (id) => read(`${session(id)}/attempt`);
export const events = (id, which) => read(`${session(id)}/events`, which);
export const evidence = (id, body) => post(`${session(id)}/tools/expand_note`, body);
export const schedules = () => read("/page/schedules");
export const topics = (which) => read("/topics", which);
export const topic = (which) => read("/page/topic", which);
export const units = (which) => read("/page/units", which);
export const unit = (which) => read("/page/unit", which);
export const artifacts = (which) => read("/page/artifacts", which);
export const ledger = (operation, values) => post("/coordination", { operation, arguments: values });

export const actOnMission = (id, body) => post(`${session(id)}/page/mission`, body);
export const actOnTask = (id, body) => post(`${session(id)}/page/task`, body);
export const actOnJob = (id, body) => post(`${session(id)}/page/job`, body);
export const dismiss = (id) => post(`${session(id)}/page/dismiss`, {});
export const forget = (body) => post("/page/forget", body);
export const retract = (id, body) => post(`${session(id)}/page/retract`, body);

const unconfirmed = new Map();

/** Only a message could take effect twice, so its request keeps its id until it succeeds. */
async function postOnce(path, body) {
  const message = JSON.stringify([path, body]);
  const requestId = unconfirmed.get(message) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  unconfirmed.set(message, requestId);
  const answer = await call(path, { body, requestId });
  unconfirmed.delete(message);
  return answer;
}

export const tell = (id, body) => postOnce(`${session(id)}/subtasks/tell`, body);
export const actOnFailures = (id, body) => postOnce(`${session(id)}/page/failures`, body);
