"""A program's output as plain lines, and what each line says about success."""

import re
from enum import Enum, auto


class Outcome(Enum):
    PASSED = auto()
    FAILED = auto()
    SKIPPED = auto()


_NOISE = [
    (r"^\[\d+ lines left out\]$|\[ *\d+%\]|^(?:cachedir|rootdir|plugins): .*|^==\d+==|\b0x[0-9a-f]{9,}", ""),
    (r"^\s+at .*\(?node:.*|^npm (?:error|notice) *$", ""),
    (r"(?<![\w.:/])/(?:[\w.@-]+/){3,}", ""),
    (r"[✔✓]", " passed "),
    (r"[✖✗✕]", " failed "),
    (r"([-=_*#~^.+!])(?: ?\1){2,}|[─-╿ℹ]+|\^+(?!\S)", " "),
    (r"[^\S\n]+", " "),
]
_SIGNS = {
    Outcome.FAILED: r"(?<![\w/.-])(?<!\b0 )(?<!\bno )(?:fail(?:ed|ing|ures?|s)?|errors?|err!|fatal"
    r"|panic(?:ked)?|not ok|abort(?:ed|ing)|killed|segmentation fault|conflict|denied|refused|rejected"
    r"|invalid|timed out|not found|no such|cannot|could not)(?![\w/-]|\.\w|[:= ] ?0\b)"
    r"|\w(?:error|exception)\b|^e "
    r"|\bexit(?:ed with)?[ _]?(?:code|status)?[:= ]+[1-9]|^http/\S+ [45]",
    Outcome.SKIPPED: r"(?<!\b0 )\b(?:skip(?:ped|ping)?|ignored|deselected|filtered out|xfail(?:ed)?|todo"
    r"|pending)\b(?![:= ] ?0\b)|\bno tests\b|\b(?:running|ran|collected) 0\b",
    Outcome.PASSED: r"(?<![\w/.-])(?<!\b0 )(?<!\bnot )(?:pass(?:ed|ing)?|ok|success(?:ful(?:ly)?)?|succeeded"
    r"|finished|built)(?![\w/-]|\.\w|[:= ] ?0\b)|\bexit[ _]?(?:code|status)?[:= ]+0|^http/\S+ 2",
}


def plain_lines(text: str) -> list[str]:
    """Without rules, padding, progress and long paths, which cost time and say nothing."""
    for noise, plain in _NOISE:
        text = re.sub(noise, plain, text, flags=re.MULTILINE)
    return [line.strip() for line in text.splitlines() if re.search(r"\w", line)]


def outcomes_of(line: str) -> set[Outcome]:
    if line.startswith("$ "):
        return set()
    return {outcome for outcome, signs in _SIGNS.items() if re.search(signs, line.lower())}
