"""Why a task failed, in words that are the same for every task that failed in the same way."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from fanboard_secrets.disguises import without_colours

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
    r"|(?:\S+: )?(?:fatal )?error: (?!\|-$)(?P<compiler>.*)"
    r"|(?P<jest>expect\(received\).*)"
)
_FAILED_TEST = re.compile(r"(?:FAILED|ERROR) \S+\.py\b(?:.*? - (?P<message>.*))?")
_MESSAGE_IS_NEXT = re.compile(r"thread .* panicked at \S+:$|error: \|-$")
# What an assertion says if its author gave it no message. Unrelated tests say the same.
_BARE_ASSERTION = re.compile(
    r"(?:AssertionError(?: \[\w+\])?(?:: |$))?(?:$|assert |assertion (?:`|failed)|expect\(|Expected values to"
    r"|The expression evaluated)"
    r"|AssertionError: (?:expected |\w+ differ: |.* (?:!= |is not (?:true|false|None)$|not found in ))"
)
_TEST = re.compile(
    r"_+ (?P<pytest>[^\s\[_][^\s\[]*).* _+$|FAILED \S+\.py::(?:\S+::)?(?P<summary>[^\s\[:]+)"
    r"|FAIL: (?P<unittest>\S+) \(|not ok \d+ - (?P<tap>.*)|---- (?P<cargo>\S+) stdout ----"
    r"|[✖●] (?P<spec>.*?)(?: \([\d.]+ms\))?$|\d+\) (?P<mocha>.*?):?$"
)
_PLACE = re.compile(r"""(?P<file>[^\s/\\"'(]+\.[a-z]{1,4})(?:[:(]|", line )(?P<number>\d{1,9})""")
_LINES_TO_A_PLACE = 4
_TROUBLE = re.compile(r"error|fail|fatal|assert|denied|not found|no such", re.IGNORECASE)
_COUNT_OR_PASS = re.compile(
    r"[=✖ ]*(?:Found )?\d+ (?:fail(?:ed|ing)|pass(?:ed|ing)|errors?|problems?)\b|FAILED \(|test result: "
    r"|error: (?:could not compile|aborting due to|test failed)|For more information about"
    r"|make(?:\[\d+\])?: \*\*\*|npm (?:error|ERR!) (?:A complete log|Lifecycle script)"
    r"|[✔✓] |ok \d|test \S+ \.\.\. ok$|\S+ PASSED\b|=+ (?:FAILURES|ERRORS) =|failures:$"
    r"|# (?:fail|pass) \d|Test(?:s| Suites): +\d|error: '\d+ subtests? failed|FAIL$|(?:FAIL|ok|\?) *\t"
)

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
_COMMAND = re.compile(r"\$ .*(?:\n> .*)*\n?")
_STOPPED = re.compile(r"did not finish|was stopped")
_HAS_WORDS = re.compile(r"[^\W\d_]{2}")
_DOUBTED = "Its change is doubted."


@dataclass(frozen=True, slots=True)
class Cause:
    id: str
    text: str


@dataclass(frozen=True, slots=True)
class Place:
    """`file` is a name without its folders."""

    file: str
    number: int


@dataclass(frozen=True, slots=True)
class Trouble:
    """One of the messages of a failure, with a line that has it and the place that it points to."""

    id: str
    line: str
    place: Place | None


def as_typed(command: str) -> str:
    """As a shell shows it, so that no later line of it can be taken for its output."""
    return "$ " + command.strip().replace("\n", "\n> ")


def cause_of(reason: str, names: Sequence[str] = ()) -> Cause:
    """The lines that name the trouble, less paths, numbers, times and `names`, such as the task's own.

    Of many different lines, the most frequent count. Their order does not.
    """
    heading, output = _parts(reason)
    if heading == _DOUBTED:
        lines = [_QUOTED.sub(r"\1…\1", line.removeprefix("- ")) for line in _lines(output)[:1]]
    else:
        lines = _trouble_lines_once(output)
    messages = sorted(_most_frequent(Counter(_general(line, names) for line in lines)))
    start = "" if messages and _PLAIN_FAILURE.fullmatch(heading) else _general(heading, names)
    text = f"{start} {'; '.join(messages)}".strip() or "No reason was given."
    return Cause(_id_of(text), text)


def troubles_in(output: str, name: str | None) -> list[Trouble]:
    """The most frequent first. `name` is the task's."""
    lines, found, counts = _lines(output), dict[str, tuple[str, int]](), Counter[str]()
    for at, identity, quoted in _messages(lines, set(_trouble_lines_once(output))):
        if _HAS_WORDS.search(text := gist_of(identity, [name or ""])):
            found.setdefault(text, (quoted, at))
            counts[text] += 1
    commonest = ((text, *found[text]) for text in _most_frequent(counts))
    return [Trouble(_id_of(text), quoted, _place_of(lines, at)) for text, quoted, at in commonest]


def troubles_of_command(reason: str, name: str | None) -> list[Trouble]:
    """None unless the reason quotes a command that ended and its output, as that of a failed check does."""
    heading, output = _parts(reason)
    is_of_command = reason.strip().partition("\n")[2].startswith("$ ")
    return troubles_in(output, name) if is_of_command and not _STOPPED.search(heading) else []


def gist_of(line: str, names: Sequence[str] = ()) -> str:
    """What a trouble's line says for every task that meets it. A bare assertion is known by its test."""
    test = _TEST.match(line)
    if not (test and test.lastgroup) or (test["summary"] and not _says_nothing(line)):
        return _general(line, names)
    blanked = _without(names, test[test.lastgroup])
    return f"{blanked if _HAS_WORDS.search(blanked.replace('test', '')) else test[test.lastgroup]} fails"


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
        if any(kind.match(line) for kind in (_FINDING, _ERROR, _FAILED_TEST))
        or _MESSAGE_IS_NEXT.match(before)
    ]
    return errors or ([line for line in telling if _TROUBLE.search(line)] or telling or lines)[-1:]


def _trouble_lines_once(output: str) -> list[str]:
    """pytest's summary repeats each error, cut to the terminal's width."""
    lines = trouble_lines(output)
    return [line for line in lines if not _FAILED_TEST.match(line)] or lines


def _most_frequent(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda message: (-counts[message], message))[:_MESSAGES_A_CAUSE]


def _says_nothing(summary: str) -> bool:
    """Of a line of pytest's summary, whose message may be cut short or missing."""
    message = summary.partition(" - ")[2]
    return not message or message.endswith("...") or bool(_BARE_ASSERTION.match(message))


def _messages(lines: list[str], troubles: set[str]) -> Iterator[tuple[int, str, str]]:
    """Where each is, the line that it is known by, and the line to quote."""
    tests = [_TEST.match(line) for line in lines]
    summaries = {each["summary"]: each.string for each in tests if each and _says_nothing(each.string)}
    test = None
    for at, (before, line) in enumerate(pairwise(["", *lines])):
        test = tests[at] or test
        if line not in troubles or _COUNT_OR_PASS.match(line):
            continue
        if not _BARE_ASSERTION.match(_general(line, ())):
            yield at, line, line
        elif before in troubles and "AssertionError: " in before and line.startswith("E "):
            continue  # pytest has just given this assertion's message.
        elif test is None:
            yield at, line, line
        elif test["pytest"] and (summary := summaries.get(test["pytest"].rpartition(".")[2])):
            yield at, summary, summary
        elif test["mocha"]:
            yield at, f"{test.string} {before}", line
        else:
            yield at, test.string, line if test["pytest"] or test["cargo"] else test.string


def _place_of(lines: list[str], at: int) -> Place | None:
    """The nearest to the line at `at`. eslint names a file once, above all of its findings."""
    if (finding := _FINDING.match(lines[at])) and finding["eslint"]:
        file = next((line for line in reversed(lines[:at]) if not line[0].isdigit()), "")
        return Place(re.split(r"[/\\]", file)[-1], int(lines[at].partition(":")[0]))
    near = range(max(at - _LINES_TO_A_PLACE, 0), min(at + _LINES_TO_A_PLACE + 1, len(lines)))
    places = (_PLACE.search(lines[each]) for each in sorted(near, key=lambda each: (abs(each - at), -each)))
    return next((Place(found["file"], int(found["number"])) for found in places if found), None)


def _id_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _parts(reason: str) -> tuple[str, str]:
    """The first line, and what follows it but for the command."""
    heading, _, rest = reason.strip().partition("\n")
    command = _COMMAND.match(rest)
    return "".join(_lines(heading[:_LINE_CHARS])), rest[command.end() :] if command else rest


def _lines(output: str) -> list[str]:
    lines = without_colours(output[-_OUTPUT_CHARS:]).splitlines()
    return [line.strip()[:_LINE_CHARS] for line in lines if line.strip()]


def _without(names: Sequence[str], line: str) -> str:
    for name in (name for name in names if len(name) > 2 and not name.isdigit()):
        line = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", "…", line)
    return line


def _general(line: str, names: Sequence[str]) -> str:
    """A finding's rule says what is wrong, so what it quotes is left out, unless that is a missing module."""
    if (test := _FAILED_TEST.match(line)) and test["message"]:
        line = test["message"]
    finding = _FINDING.match(line)
    if (found := finding or _ERROR.match(line)) and found.lastgroup:
        line = found[found.lastgroup].replace(" [*]", "")
    if (finding and not _MISSING_MODULE.search(line)) or _ASSERTION.match(line):
        line = _QUOTED.sub(r"\1…\1", line)
    line = line if finding else _without(names, line)
    line = _TOKEN.sub(lambda token: "…" if _PATH.search(token[0]) else token[0], line)
    line = _NUMBER.sub(lambda number: number["code"] or "N", line)
    return re.sub(r"([N…])(?:,? \1(?!\w))+", r"\1", " ".join(line.split()))[:_MESSAGE_CHARS]
