// Numbers, spans of time and names, as the page words them.

const UNITS = [
  [86_400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

export const number = (value) => value.toLocaleString("en");
export const compact = (value) => COMPACT.format(value);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const dollars = (value) => (value > 0 && value < 0.01 ? "< $0.01" : DOLLARS.format(value));
export const words = (code) =>
  code.charAt(0).toUpperCase() +
  code
    .slice(1)
    .replaceAll(/[_-]|(?=[A-Z])/g, " ")
    .toLowerCase();
export const budgetOf = ({ amount, unit }) =>
  unit === "dollars" ? dollars(amount) : `${compact(amount)} tokens`;
export const sum = (counts) => Object.values(counts).reduce((total, count) => total + count, 0);
export const shortCommit = (commit) => commit.slice(0, 7);
export const json = (value) => JSON.stringify(value, null, 2);

export function span(seconds) {
  const [size, unit] = UNITS.find(([least]) => seconds >= least) ?? UNITS.at(-1);
  return `${Math.max(0, Math.floor(seconds / size))} ${unit}`;
}

/** As `span`, with the next smaller unit too: how long something took. */
export function duration(seconds) {
  const [size] = UNITS.find(([least]) => seconds >= least) ?? UNITS.at(-1);
  const [smaller] = UNITS.find(([least]) => least < size) ?? [Infinity];
  return seconds % size >= smaller ? `${span(seconds)} ${span(seconds % size)}` : span(seconds);
}

export function countdown(seconds) {
  const whole = Math.max(0, Math.ceil(seconds));
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}
