// What any part of the page may ask of main.js, without importing it.

function signal() {
  const listeners = [];
  const send = (...details) => listeners.forEach((listener) => listener(...details));
  return Object.assign(send, { listen: (listener) => listeners.push(listener) });
}

/** Draw again, from the data at hand. */
export const redraw = signal();

/** Fetch the view's data now. */
export const refresh = signal();

/** Forget the key, and show the sign-in with the given message. */
export const signOut = signal();
