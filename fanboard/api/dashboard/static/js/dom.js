// Views describe elements with `h`, and `render` makes the document match. Elements that stay are kept and
// only changed, so focus, scroll and typed text outlive an update. A string only ever becomes a text node.

const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "path"]);
const TEXT = "#text";
const drawn = new WeakMap();

/**
 * `h("a.button", {href}, "Open")`. Children may be nested lists; null, false and "" are left out.
 * `onmount(element)` is called once, when the element has come into the document.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const { key, ...props } = isProps(rest[0]) ? rest.shift() : {};
  if (classes.length) props.class = classes.join(" ");
  return new Described(tag, key ?? selector, props, described(rest));
}

export function render(parent, ...children) {
  patchChildren(parent, described(children));
}

class Described {
  constructor(tag, key, props, children) {
    Object.assign(this, { tag, key, props, children });
  }
}

function isProps(value) {
  return value?.constructor === Object;
}

function described(children) {
  return children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) =>
      child instanceof Described ? child : new Described(TEXT, TEXT, { text: String(child) }),
    );
}

/** A child is matched by its key, or else by its selector and its place among those that share it. */
function patchChildren(parent, children) {
  const seen = new Map();
  const wanted = new Map(
    children.map((child) => {
      seen.set(child.key, (seen.get(child.key) ?? 0) + 1);
      return [`${child.tag} ${child.key} ${seen.get(child.key)}`, child];
    }),
  );
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const place = drawn.get(node)?.place;
    if (wanted.has(place)) kept.set(place, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [place, child] of wanted) {
    const node = kept.get(place) ?? create(child.tag);
    if (!kept.has(place) && child.props.onmount) queueMicrotask(() => child.props.onmount(node));
    patch(node, child, place);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create(tag) {
  if (tag === TEXT) return document.createTextNode("");
  return SVG_TAGS.has(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function patch(node, { tag, props, children }, place) {
  const before = drawn.get(node)?.props ?? {};
  drawn.set(node, { place, props });
  for (const name in { ...before, ...props }) {
    if (props[name] !== before[name]) assign(node, name, props[name]);
  }
  if (tag !== TEXT) patchChildren(node, children);
}

function assign(node, name, value) {
  if (name === "text") node.data = value;
  else if (name.startsWith("--")) node.style.setProperty(name, value ?? "");
  else if (name.startsWith("on") || name === "checked") node[name] = value ?? null;
  else if (name === "value") node.value = value ?? "";
  else if (value == null || (value === false && !name.startsWith("aria-"))) node.removeAttribute(name);
  else node.setAttribute(name, value);
}
