// Asking before acting. However a dialog closes, what was typed is kept and the outcome is told.

import { h, render } from "../dom.js";
import { number } from "../format.js";
import { rememberFocus } from "../place.js";
import { refresh } from "../signals.js";
import { loading } from "./states.js";
import { toast, toastFailure } from "./toast.js";

export const closeDialog = () => document.querySelector("dialog[open]")?.close();

/**
 * `load` fetches the subject as it is now, and `describe(subject)` says what will happen to it.
 * `offer(subject)` may give the label of something more to do, which starts out ticked.
 * `act(text, subject, isOfferTaken)` does it, and gives the words for its success.
 * `field` is `{name, label, most, rows, ifEmpty}`. Its text is kept under that name until it is used.
 * With `ifEmpty`, which is the complaint, it must be filled in.
 */
export function confirmAction({ heading, load, describe, offer, field, verb, danger, act }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const draft = `fanboard.draft.${field?.name}`;
  const kept = sessionStorage.getItem(draft);
  const state = { isLoaded: !load, subject: null, busy: false, problem: null, typed: kept ?? "" };

  async function onsubmit(event) {
    event.preventDefault();
    if (state.busy || !state.isLoaded) return;
    const text = state.typed.trim() || null;
    const message = field && complaintAbout(text, field);
    if (message) return draw({ problem: { message } });
    draw({ busy: true, problem: null });
    try {
      toast(await act(text, state.subject, event.target.elements.offer?.checked));
      sessionStorage.removeItem(draft);
      dialog.close();
    } catch (problem) {
      if (dialog.open) draw({ busy: false, problem });
      else toastFailure(`${verb}: ${problem.message}${text ? " What you typed is kept." : ""}`);
    }
    refresh();
  }

  function oninput({ target }) {
    sessionStorage.setItem(draft, target.value);
    draw({ typed: target.value });
  }

  function draw(change) {
    const { isLoaded, subject, busy, problem, typed } = Object.assign(state, change);
    const offered = isLoaded && offer?.(subject);
    const confirm = { "aria-disabled": busy || !isLoaded, autofocus: !field && !danger };
    const form = h(
      "form",
      { onsubmit },
      h("h2", heading),
      isLoaded ? describe(subject) : !problem && loading(),
      field && textField(field, typed, { value: kept, oninput, readonly: busy }),
      offered && h("label.check", h("input", { type: "checkbox", name: "offer", checked: true }), offered),
      problem && h("p.error", { role: "alert" }, problem.message),
      h(
        "div.actions",
        h("button", { type: "button", onclick: () => dialog.close() }, busy ? "Close" : "Go back"),
        h(danger ? "button.danger" : "button.primary", confirm, verb),
      ),
    );
    render(dialog, form);
  }

  dialog.ariaLabel = heading;
  // A poll may remove the button that opened it, to which the browser would return the focus.
  const restoreFocus = rememberFocus();
  dialog.onclose = () => {
    dialog.remove();
    restoreFocus();
  };
  draw();
  dialog.showModal();
  load?.().then(
    (subject) => draw({ isLoaded: true, subject }),
    (problem) => draw({ problem }),
  );
}

// As the service counts them. A browser's own limit would cut a pasted text without a word.
const lengthOf = (text) => [...text.trim()].length;

function complaintAbout(text, { most, ifEmpty }) {
  if (!text) return ifEmpty;
  return lengthOf(text) > most && `Shorten it to ${number(most)} characters.`;
}

function textField({ label, most, rows = 3, ifEmpty }, typed, props) {
  const over = lengthOf(typed) - most;
  const count = `${number(lengthOf(typed))} of ${number(most)} characters`;
  const aria = { "aria-required": Boolean(ifEmpty), "aria-invalid": over > 0, "aria-describedby": "counter" };
  function onkeydown(event) {
    if (event.key !== "Enter" || !(rows === 1 || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  }

  return [
    h("label", label, h("textarea", { ...props, ...aria, rows, autofocus: true, onkeydown })),
    h(
      over > 0 ? "p.hint.error" : "p.hint",
      { id: "counter", hidden: rows === 1 && over <= 0 },
      over > 0 ? `${count}: ${number(over)} too many` : `${count}. Ctrl+Enter sends it.`,
    ),
  ];
}
