// One page of a list. Turning the page takes the focus and the scroll to the list's start.

import { offsetParam, withParams } from "../address.js";
import { h } from "../dom.js";

/**
 * `draw(items)` draws the page, and `nothing` stands in for a list with no items at all.
 * `name` is the parameter that holds the offset. Without `size` it holds a cursor, which only leads forward.
 */
export function paged({ items, next, size, name = "offset", draw, nothing }) {
  const isFirst = size ? offsetParam(name) === 0 : withParams({ [name]: null }) === withParams({});
  const id = `list-${name}`;
  const link = (to, text) =>
    h("a.button", { key: text, href: withParams({ [name]: to }), "data-focus": `#${id}` }, text);
  const pastTheEnd = () =>
    h("div.empty", h("h2", "This page is past the end of the list"), link(null, "Go to the first page"));
  const back = size ? link(Math.max(0, offsetParam(name) - size), "Previous") : link(null, "First");
  return h(
    "div.paged",
    { id, tabindex: -1 },
    items.length ? draw(items) : isFirst ? nothing : pastTheEnd(),
    items.length > 0 &&
      (!isFirst || next !== null) &&
      h("nav.pager", { "aria-label": "Pages" }, !isFirst && back, next !== null && link(next, "Next")),
  );
}
