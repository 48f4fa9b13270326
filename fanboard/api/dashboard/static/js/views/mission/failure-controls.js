// Retrying or telling the failed tasks of a search or a cause. It reaches only those that the dialog counted.

import * as api from "../../api.js";
import { h } from "../../dom.js";
import { counted } from "../../format.js";
import { control } from "../../components/control.js";
import { confirmAction } from "../../components/dialog.js";
import { messageField } from "./task-controls.js";

export function retryFailuresControl(work, sought, text) {
  return failuresControl(work, sought, text, {
    heading: "Retry failed tasks?",
    effect: "will get fresh attempts. What they held carries on, once a runner is at work.",
  });
}

export function tellFailuresControl(work, sought) {
  return failuresControl(work, sought, "Tell", {
    heading: "Tell failed tasks",
    effect: "will get this in the prompt of every later attempt.",
    field: messageField(`${work.fanout.group_id} ${sought.cause}`),
    offer: () => "Retry them too",
  });
}

function failuresControl({ fanout, mission, job }, sought, verb, { effect, ...dialog }) {
  const cause = job?.causes.find(({ id }) => id === sought.cause);
  const which = [sought.query && [" found by ", h("q", sought.query)], sought.cause && " with this cause"];
  const onclick = () =>
    confirmAction({
      ...dialog,
      verb,
      load: () => api.work(fanout.group_id, { ...sought, state: "failed" }),
      describe: ({ found }) => [
        h("p", h("b", counted(found.failed ?? 0, "failed task")), which, ` ${effect}`),
        cause && h("blockquote", cause.text),
      ],
      async act(text, { now }, retry = true) {
        const done = await api.actOnFailures(fanout.group_id, { ...sought, as_of: now, text, retry });
        const told = text ? `Told ${counted(done.told, "task")}. ` : "";
        return (told + (retry ? `Reopened ${counted(done.reopened, "task")}.` : "")).trim();
      },
    });
  return !mission?.ended_at && control("", { key: verb, onclick }, verb);
}
