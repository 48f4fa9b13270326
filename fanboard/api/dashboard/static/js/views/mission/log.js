// An attempt's log. Each load fetches only what has been added since the last.

import * as api from "../../api.js";
import { h } from "../../dom.js";
import { number } from "../../format.js";
import { TERMINAL_CODES } from "../../components/output.js";

const MAX_CHARS = 100_000;
// A program's output, or else the history of the built-in agent. Any agent can write the second.
const SOURCES = {
  "task.log": ({ content }) => content,
  "agent.message": ({ message }) => {
    if (!["assistant", "tool"].includes(message?.role)) return "";
    const calls = [message.tool_calls ?? []].flat().map((call) => call?.function);
    const parts = [message.content, ...calls.map((call) => `> ${call?.name} ${call?.arguments}`)];
    return parts.map((part) => (typeof part === "string" && part ? `${part.trimEnd()}\n` : "")).join("");
  },
};

let latest = {};

export async function loadLog(attemptId) {
  const log =
    latest.attemptId === attemptId ? { ...latest } : { attemptId, text: "", after: 0, isCut: false };
  for (const type of log.type ? [log.type] : Object.keys(SOURCES)) {
    await catchUp(log, type);
    if (log.type) break;
  }
  latest = log;
  return log;
}

async function catchUp(log, type) {
  for (let hasMore = true; hasMore;) {
    const { items, next } = await api.events(log.attemptId, { type, after: log.after });
    if (!items.length) return;
    const added = items.map(({ data }) => SOURCES[type](data)).join("");
    const text = (log.text + added).replaceAll(TERMINAL_CODES, "");
    log.isCut ||= text.length > MAX_CHARS;
    Object.assign(log, { type, text: text.slice(-MAX_CHARS), after: items.at(-1).id });
    hasMore = next !== null;
  }
}

/** A live one has its full height from the start, so that its end never grows out of the window. */
export function logView({ text, isCut }, isLive) {
  if (!text && !isLive) return h("p.hint", "It has printed nothing.");
  const whole = h("code", "fanboard logs");
  return [
    h("pre.log", { tabindex: 0, "data-live": isLive }, h("span", text || "It has printed nothing yet.")),
    isCut && h("p.hint", `These are the last ${number(MAX_CHARS)} characters. `, whole, " prints them all."),
  ];
}
