import { secondsSince } from "../clock.js";
import { h } from "../dom.js";
import { span } from "../format.js";

const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** The date and the time, in the reader's zone. */
export function exactly(time) {
  const parts = { weekday: "short", year: "numeric", month: "short", day: "numeric", timeZoneName: "short" };
  const format = new Intl.DateTimeFormat(undefined, { ...parts, hour: "2-digit", minute: "2-digit" });
  return format.format(Date.parse(time));
}

/** How long ago or how soon, with the exact time on hover. A time that cannot be read is shown as it is. */
export function moment(time) {
  const seconds = secondsSince(time);
  if (Number.isNaN(seconds)) return h("time", time);
  const shown = seconds <= -2 ? `in ${span(-seconds)}` : seconds < 10 ? "just now" : `${span(seconds)} ago`;
  return h("time", { datetime: time, title: EXACT.format(Date.parse(time)) }, shown);
}
