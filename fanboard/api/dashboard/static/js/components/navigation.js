// Links that choose among views, filters and pages.

import { offsetParam, withParams } from "../address.js";
import { h } from "../dom.js";

/** `options` are `{text, href, current, count?}`. */
function links(selector, label, options) {
  return h(
    selector,
    { "aria-label": label },
    options.map(({ text, href, current, count }) =>
      h("a", { href, "aria-current": current }, text, count !== undefined && [" ", h("span.count", count)]),
    ),
  );
}

export const tabs = (label, options) => links("nav.tabs", label, options);
export const filters = (label, options) => links("nav.filters", label, options);

export function pager(nextOffset, pageSize, name = "offset") {
  const offset = offsetParam(name);
  const link = (to, text) => h("a.button", { key: text, href: withParams({ [name]: to }) }, text);
  if (!offset && nextOffset === null) return null;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    offset > 0 && link(Math.max(0, offset - pageSize), "Previous"),
    nextOffset !== null && link(nextOffset, "Next"),
  );
}
