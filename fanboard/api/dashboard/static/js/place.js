// The reader's place: how far they have scrolled, and what has the focus.

const left = new Map();
let entry = history.state?.entry;

// The browser would scroll before the view has its data.
history.scrollRestoration = "manual";

/** Call it before a new address is drawn. After Back or Forward, it gives the place that was left there. */
export function changePlace() {
  if (history.state?.entry === entry) return null;
  left.set(entry, { top: scrollY, focus: selectorOf(document.activeElement) });
  entry = history.state?.entry;
  return left.get(entry);
}

export function returnTo({ top, focus }) {
  focusOn(document.querySelector(focus) ?? document.querySelector("main"));
  scrollTo(0, top);
}

export function moveTo(selector) {
  const target = document.querySelector(selector);
  if (!target) return;
  focusOn(target);
  target.scrollIntoView({ block: target.matches(".paged") ? "start" : "nearest" });
}

/** A link is known again by its address and its region. Anything else is known by its region alone. */
export function selectorOf(element) {
  const label = element.closest("section[aria-label]")?.ariaLabel;
  const region = label ? `section[aria-label="${CSS.escape(label)}"]` : "main";
  return element.matches("a") ? `${region} a[href="${CSS.escape(element.getAttribute("href"))}"]` : region;
}

/** Gives a function that returns a lost focus to what has it now, or to the nearest thing left around it. */
export function rememberFocus() {
  const around = [];
  for (let each = document.activeElement; each && each !== document.body; each = each.parentElement) {
    around.push(each);
  }
  return () => {
    const nearest = around.find((each) => each.isConnected);
    if (nearest && document.activeElement === document.body) focusOn(nearest);
  };
}

function focusOn(element) {
  if (!element.matches("a, button, input, summary, [tabindex]")) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}
