import { h, render } from "../dom.js";
import { refresh } from "../signals.js";
import { toast } from "./toast.js";

/**
 * Ask before acting. `field` labels an optional text, which `act` is given.
 * `wholeQuote` is a promise of the text that replaces a `quote` that may have been cut short.
 * If the service refuses, the dialog stays open with the reason and with what was typed.
 */
export function confirmAction({ heading, quote, wholeQuote, effect, field, verb, danger, act, done }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const state = { quote, busy: false, problem: null };

  async function onsubmit(event) {
    event.preventDefault();
    draw({ busy: true, problem: null });
    try {
      await act(event.target.elements.answer?.value.trim() || null);
      dialog.close();
      toast(done);
      refresh();
    } catch (problem) {
      draw({ busy: false, problem });
    }
  }

  function draw(change) {
    const { quote, busy, problem } = Object.assign(state, change);
    const form = h(
      "form",
      { onsubmit },
      h("h2", heading),
      quote && h("blockquote", quote),
      h("p.muted", effect),
      field && h("label", field, h("textarea", { name: "answer", rows: 3 })),
      problem && h("p.error", { role: "alert" }, problem.message),
      h(
        "div.actions",
        h("button", { type: "button", onclick: () => dialog.close() }, "Go back"),
        h(danger ? "button.danger" : "button.primary", { disabled: busy }, verb),
      ),
    );
    render(dialog, form);
  }

  dialog.ariaLabel = heading;
  dialog.onclose = () => dialog.remove();
  draw();
  dialog.showModal();
  wholeQuote?.then(
    (whole) => draw({ quote: whole ?? quote }),
    (problem) => draw({ problem }),
  );
}
