const SHOWN_MS = 5000;

let timer;

/** Say briefly how an action went. Screen readers hear it too. */
export function toast(message) {
  const element = document.getElementById("toast");
  element.textContent = message;
  clearTimeout(timer);
  timer = setTimeout(() => element.replaceChildren(), SHOWN_MS);
}
