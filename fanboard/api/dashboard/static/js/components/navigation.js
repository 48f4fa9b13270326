// Links that choose among views and filters, and the search box.

import { go, param, withParams } from "../address.js";
import { h } from "../dom.js";
import { number } from "../format.js";

export const MAX_QUERY_CHARS = 400;

/** `options` are `{text, href, current, count?}`. */
function links(selector, label, options) {
  return h(
    selector,
    { "aria-label": label },
    options.map(({ text, href, current, count }) =>
      h(
        "a",
        { key: text, href, "aria-current": current },
        text,
        count !== undefined && [" ", h("span.count", number(count))],
      ),
    ),
  );
}

export const tabs = (label, options) => links("nav.tabs", label, options);
export const filters = (label, options) => links("nav.filters", label, options);

/** The parameter `q`, as it is typed. */
export const searchBox = (label) =>
  h("input", {
    type: "search",
    "aria-label": label,
    "aria-keyshortcuts": "/",
    placeholder: label,
    maxlength: MAX_QUERY_CHARS,
    value: param("q"),
    oninput: ({ target }) => go(withParams({ q: target.value, offset: null }), { replace: true }),
  });
