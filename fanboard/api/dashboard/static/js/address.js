// The address bar holds all that chooses what is shown, so every view survives a reload and can be linked to.

const MAX_OFFSET = 1_000_000;

export const param = (name) => new URLSearchParams(location.search).get(name) || undefined;
export const offsetParam = (name = "offset") =>
  Math.min(MAX_OFFSET, Math.max(0, Number.parseInt(param(name), 10) || 0));

/** This address with some parameters changed. An empty value removes one. */
export function withParams(changes) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return location.pathname + (query.size ? `?${query}` : "");
}

let arrive = () => {};

/** `focus` is a selector for where the reader should be afterwards. */
export function go(address, { replace = false, focus } = {}) {
  if (replace) history.replaceState(history.state, "", address);
  else history.pushState({ entry: Math.random() }, "", address);
  arrive(focus);
}

/** Follow the page's own links, and Back and Forward, without loading the document again. */
export function onNavigation(listener) {
  arrive = listener;
  addEventListener("popstate", () => listener());
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/ui/']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(link.href, { replace: link.href === location.href, focus: link.dataset.focus });
  });
}
