// The database's time, which claims expire by. The browser's own clock may be hours out.

let offset = 0;

export function setClock(time) {
  offset = Date.parse(time) - Date.now();
}

export const now = () => Date.now() + offset;
export const secondsSince = (time) => (now() - Date.parse(time)) / 1000;
