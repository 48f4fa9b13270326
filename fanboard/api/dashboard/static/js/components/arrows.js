const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, End: Infinity, Home: -Infinity };

/** A key handler for a group of hundreds of links, which is one stop for Tab and is walked with the arrows. */
export function walkLinks(event) {
  if (!(event.key in STEPS) || event.altKey || event.metaKey) return;
  const links = [...event.currentTarget.querySelectorAll("a")];
  const to = links.indexOf(event.target) + STEPS[event.key];
  links[Math.max(0, Math.min(to, links.length - 1))].focus();
  event.preventDefault();
}

/** Gives each item's `tabindex`. The stop is the first that `isCurrent`, or else the first of all. */
export function tabStopAmong(items, isCurrent) {
  const stop = items.find(isCurrent) ?? items[0];
  return (item) => (item === stop ? 0 : -1);
}
