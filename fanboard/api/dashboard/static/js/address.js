// The address bar holds all that chooses what is shown, so every view survives a reload and can be linked to.

export const param = (name) => new URLSearchParams(location.search).get(name) || undefined;
export const offsetParam = (name = "offset") => Math.max(0, Number.parseInt(param(name), 10) || 0);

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

export function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  arrive();
}

/** Follow the page's own links, and Back and Forward, without loading the document again. */
export function onNavigation(listener) {
  arrive = listener;
  addEventListener("popstate", listener);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/ui/']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(link.href);
  });
}
