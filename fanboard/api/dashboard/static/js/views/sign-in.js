import { h } from "../dom.js";
import { brand } from "../components/brand.js";

export function signInForm(signIn, complaint) {
  function onsubmit(event) {
    event.preventDefault();
    signIn(event.target.elements.key.value.trim());
  }

  const input = { name: "key", type: "password", placeholder: "fbk_…", autocomplete: "current-password" };
  return h(
    "main.sign-in",
    h(
      "form.panel",
      { onsubmit },
      brand(),
      h("h1", "Sign in"),
      h("p.muted", "See what your agents know, who is doing what, and what is stuck."),
      h("label", "API key", h("input", { ...input, required: true, autofocus: true })),
      complaint && h("p.error", { role: "alert" }, complaint),
      h("button.primary", "Sign in"),
      h(
        "p.hint",
        [h("code", "fanboard up"), " prints a link that signs you in. Elsewhere, make a key with "],
        [h("code", "fanboard key create NAME"), "."],
      ),
    ),
  );
}
