// A diff, with the lines that were doubted marked.

import { h } from "../../dom.js";
import { scrollToMark } from "../../components/output.js";

const LINE_KINDS = [
  [/^(diff --git |@@ )/, "header"],
  [/^\+/, "added"],
  [/^-/, "removed"],
  [/^/, "same"],
];
// Within a hunk, such a line is one that was added or removed, and its own text starts with `++` or `--`.
const FILE_HEADER = /^(---|\+\+\+) ("?[ab]\/|\/dev\/null)/;
const FILE = /^(?:---|\+\+\+) ("?)[ab]\/(.*?)\1\t?$/;
const HUNK = /^@@ -\S+ \+(\d+)/;
const ESCAPES = { t: "\t", n: "\n", r: "\r" };

/** Lines of one kind that follow each other are kept together, as a diff may have tens of thousands. */
export function readDiff(diff, doubts = []) {
  const stretches = [];
  let [own, number, isInHunk] = [[], 0, false];
  for (const line of diff.trimEnd().split("\n")) {
    if (line.startsWith("index ")) continue;
    const namesFile = !isInHunk && FILE_HEADER.test(line);
    const kind = namesFile ? "header" : LINE_KINDS.find(([pattern]) => pattern.test(line))[1];
    const [file, hunk] = [FILE, HUNK].map((pattern) => kind === "header" && pattern.exec(line));
    if (file) own = doubts.filter(({ path }) => path === (file[1] ? unquoted(file[2]) : file[2]));
    if (kind === "header") isInHunk = Boolean(hunk);
    if (hunk) number = Number(hunk[1]);
    const isInNewFile = kind === "added" || line.startsWith(" ");
    // A doubt that names no line is about all that changed in its file.
    const isDoubted = own.some(({ lines }) =>
      lines.length ? isInNewFile && lines.includes(number) : ["added", "removed"].includes(kind),
    );
    if (isInNewFile) number += 1;
    const last = stretches.at(-1);
    if (last?.kind === kind && last.isDoubted === isDoubted) last.text += `\n${line}`;
    else stretches.push({ kind, isDoubted, text: line });
  }
  return stretches;
}

/** Git writes the bytes of an unusual path as C does. */
function unquoted(path) {
  const escaped = path
    .replaceAll("%", "%25")
    .replaceAll(/\\([0-3][0-7]{2}|.)/g, (_, code) =>
      code.length === 3
        ? `%${Number.parseInt(code, 8).toString(16).padStart(2, "0")}`
        : (ESCAPES[code] ?? code),
    );
  try {
    return decodeURIComponent(escaped);
  } catch {
    return path;
  }
}

/** It opens at the first line that was doubted. */
export function diffView(stretches) {
  const line = ({ kind, isDoubted, text }) => h(isDoubted ? "mark" : "span", { "data-line": kind }, text);
  const onmount = stretches.some(({ isDoubted }) => isDoubted) ? scrollToMark : null;
  return h("pre.diff", { tabindex: 0, onmount }, stretches.map(line));
}
