// Asking before acting. However a dialog closes, what was typed is kept and the outcome is told.

import { h, render } from "../dom.js";
import { refresh } from "../signals.js";
import { loading } from "./states.js";
import { toast, toastFailure } from "./toast.js";

export const closeDialog = () => document.querySelector("dialog[open]")?.close();

/**
 * `load` fetches the subject as it is now, and `describe(subject)` says what will happen to it.
 * `act(text, subject)` does it, and gives the words for its success.
 * `field` is `{name, label, required, maxlength}`, and its text is kept under that name until it is used.
 */
export function confirmAction({ heading, load, describe, field, verb, danger, act }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const draft = `fanboard.draft.${field?.name}`;
  const state = { isLoaded: !load, subject: null, busy: false, problem: null };

  async function onsubmit(event) {
    event.preventDefault();
    if (state.busy || !state.isLoaded) return;
    const text = event.target.elements.text?.value.trim() || null;
    if (field?.required && !text)
      return draw({ problem: { message: "Write something for the worker first." } });
    draw({ busy: true, problem: null });
    try {
      toast(await act(text, state.subject));
      sessionStorage.removeItem(draft);
      dialog.close();
    } catch (problem) {
      if (dialog.open) draw({ busy: false, problem });
      else toastFailure(`${verb}: ${problem.message}${text ? " What you typed is kept." : ""}`);
    }
    refresh();
  }

  const textarea = field && {
    name: "text",
    rows: 3,
    autofocus: true,
    "aria-required": Boolean(field.required),
    maxlength: field.maxlength,
    value: sessionStorage.getItem(draft),
    oninput: ({ target }) => sessionStorage.setItem(draft, target.value),
  };

  function draw(change) {
    const { isLoaded, subject, busy, problem } = Object.assign(state, change);
    const form = h(
      "form",
      { onsubmit },
      h("h2", heading),
      isLoaded ? describe(subject) : !problem && loading(),
      field && h("label", field.label, h("textarea", { ...textarea, readonly: busy })),
      problem && h("p.error", { role: "alert" }, problem.message),
      h(
        "div.actions",
        h("button", { type: "button", onclick: () => dialog.close() }, busy ? "Close" : "Go back"),
        h(danger ? "button.danger" : "button.primary", { "aria-disabled": busy || !isLoaded }, verb),
      ),
    );
    render(dialog, form);
  }

  dialog.ariaLabel = heading;
  dialog.onclose = () => dialog.remove();
  draw();
  dialog.showModal();
  load?.().then(
    (subject) => draw({ isLoaded: true, subject }),
    (problem) => draw({ problem }),
  );
}
