"""Why a task failed, in words that are the same for every task that failed in the same way."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

# Only the end of a longer output is read, and the start of a longer line. A check's whole output fits.
_OUTPUT_CHARS = 20_000
_LINE_CHARS = 400
_MESSAGES_A_CAUSE = 3
_MESSAGE_CHARS = 160

# A compiler's or a linter's finding, which has a code or the name of a rule.
_FINDING = re.compile(
    r"(?:\S+: )?error: (?P<mypy>.*  \[[a-z-]+\])$"
    r"|(?:\S+:\d+:\d+: )?(?P<ruff>[A-Z]{1,5}\d{3,4} .*)"
    r"|(?:\S+ (?:- )?)?error (?P<tsc>TS\d+: .*)"
    r"|\d+:\d+ +error +(?P<eslint>.*)"
    r"|error(?P<rustc>\[E\d+\]: .*)"
)
_ERROR = re.compile(
    r"(?:E +)?(?P<exception>[\w.]*(?:Error|Exception)(?: \[\w+\])?(?:: .*|$))"
    r"|E {2,}(?P<pytest>assert .*|\w[\w.]*: .*)"
    r"|(?:\S+: )?(?:fatal )?error: (?P<compiler>.*)"
)
_FAILED_TEST = re.compile(r"(?:FAILED|ERROR) \S+\.py\b(?:.*? - (?P<message>.*))?")
_PANIC = re.compile(r"thread .* panicked at \S+:$")
_TROUBLE = re.compile(r"error|fail|fatal|assert|denied|not found|no such", re.IGNORECASE)
_COUNT_OR_PASS = re.compile(
    r"[=✖ ]*(?:Found )?\d+ (?:fail(?:ed|ing)|pass(?:ed|ing)|errors?|problems?)\b|FAILED \(|test result: "
    r"|error: (?:could not compile|aborting due to|test failed)|For more information about"
    r"|make(?:\[\d+\])?: \*\*\*|npm (?:error|ERR!) (?:A complete log|Lifecycle script)"
    r"|[✔✓] |ok \d|test \S+ \.\.\. ok$|\S+ PASSED\b|=+ (?:FAILURES|ERRORS) =|failures:$"
)

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_QUOTED = re.compile(r"""(?<!\w)(['"`]).*?\1""")
_ASSERTION = re.compile(r"(?:AssertionError: )?assert ")
_MISSING_MODULE = re.compile(r"find.* module|stubs not installed|unresolved import")
_TOKEN = re.compile(r"""[^\s'"`(),]+""")
_PATH = re.compile(
    r".[/\\]|[/\\].|\.(?:pyi?|[cm]?[jt]sx?|rs|java|kt|go|rb|php|cs|[ch](?:pp)?|sh|json|toml|ya?ml|md|txt)\b"
)
_NUMBER = re.compile(
    r"(?P<code>\b[A-Z]{1,5}\d{3,5}\b)"
    r"|\b0x[\da-f]+|\b(?=[a-f-]*\d)[\da-f][\da-f-]{6,}\b(?![.:])|\b(?=\w*\d[A-Za-z])\w{16,}"
    r"|(?:(?<!\w)-)?\d+(?:[-.,:T]\d+)*(?:Z| ?(?:ms|s|min)\b)?"
)
_PLAIN_FAILURE = re.compile(r"The check exited with status \d+\.")
_HAS_WORDS = re.compile(r"[^\W\d_]{2}")
_DOUBTED = "Its change is doubted."


@dataclass(frozen=True, slots=True)
class Cause:
    id: str
    text: str


@dataclass(frozen=True, slots=True)
class Trouble(Cause):
    """A message in a failure, with a line that has it. If a check gives no other, it is the cause."""

    line: str


def cause_of(reason: str, names: Sequence[str] = ()) -> Cause:
    """The lines that name the trouble, less paths, numbers, times and `names`, such as the task's own.

    Of many different lines, the most frequent count. Their order does not.
    """
    heading, output = _parts(reason)
    if heading == _DOUBTED:
        lines = [_QUOTED.sub(r"\1…\1", line.removeprefix("- ")) for line in _lines(output)[:1]]
    else:
        lines = _trouble_lines_once(output)
    messages = sorted(_commonest(lines, names))
    start = "" if messages and _PLAIN_FAILURE.fullmatch(heading) else _general(heading, names)
    text = f"{start} {'; '.join(messages)}".strip() or "No reason was given."
    return Cause(_id_of(text), text)


def troubles_in(output: str, name: str | None) -> list[Trouble]:
    """The most frequent first. `name` is the task's."""
    found = _commonest(_trouble_lines_once(output), [name or ""])
    return [Trouble(_id_of(text), text, line) for text, line in found.items() if _HAS_WORDS.search(text)]


def troubles_of_command(reason: str, name: str | None) -> list[Trouble]:
    """None unless the reason quotes a command and its output, as that of a failed check or suite does."""
    is_of_command = reason.strip().partition("\n")[2].startswith("$ ")
    return troubles_in(_parts(reason)[1], name) if is_of_command else []


def example_in(reason: str) -> str:
    """The first line that names the trouble, as it was written."""
    heading, output = _parts(reason)
    return next(iter(_lines(output) if heading == _DOUBTED else trouble_lines(output)), heading)


def trouble_lines(output: str) -> list[str]:
    """The errors that a known tool printed. Otherwise the last line that mentions one, or the last line."""
    lines = _lines(output)
    telling = [line for line in lines if not _COUNT_OR_PASS.match(line)]
    errors = [
        line
        for before, line in zip(["", *telling], telling, strict=False)
        if _FINDING.match(line) or _ERROR.match(line) or _FAILED_TEST.match(line) or _PANIC.match(before)
    ]
    return errors or ([line for line in telling if _TROUBLE.search(line)] or telling or lines)[-1:]


def _trouble_lines_once(output: str) -> list[str]:
    """pytest's summary repeats each error, cut to the terminal's width."""
    lines = trouble_lines(output)
    return [line for line in lines if not _FAILED_TEST.match(line)] or lines


def _commonest(lines: list[str], names: Sequence[str]) -> dict[str, str]:
    """Each message, with the first line that has it."""
    messages = [_general(line, names) for line in lines]
    counts = Counter(messages)
    commonest = sorted(counts, key=lambda message: (-counts[message], message))[:_MESSAGES_A_CAUSE]
    return {message: lines[messages.index(message)] for message in commonest}


def _id_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _parts(reason: str) -> tuple[str, str]:
    """The first line, and what follows it but for the command."""
    heading, _, rest = reason.strip().partition("\n")
    return "".join(_lines(heading[:_LINE_CHARS])), rest.partition("\n")[2] if rest.startswith("$ ") else rest


def _lines(output: str) -> list[str]:
    lines = _COLOUR.sub("", output[-_OUTPUT_CHARS:]).splitlines()
    return [line.strip()[:_LINE_CHARS] for line in lines if line.strip()]


def _general(line: str, names: Sequence[str]) -> str:
    """A finding's rule says what is wrong, so what it quotes is left out, unless that is a missing module."""
    if (test := _FAILED_TEST.match(line)) and test["message"]:
        line = test["message"]
    finding = _FINDING.match(line)
    if (found := finding or _ERROR.match(line)) and found.lastgroup:
        line = found[found.lastgroup].replace(" [*]", "")
    if (finding and not _MISSING_MODULE.search(line)) or _ASSERTION.match(line):
        line = _QUOTED.sub(r"\1…\1", line)
    for name in () if finding else (name for name in names if len(name) > 2 and not name.isdigit()):
        line = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", "…", line)
    line = _TOKEN.sub(lambda token: "…" if _PATH.search(token[0]) else token[0], line)
    line = _NUMBER.sub(lambda number: number["code"] or "N", line)
    return re.sub(r"([N…])(?:,? \1(?!\w))+", r"\1", " ".join(line.split()))[:_MESSAGE_CHARS]
