"""Logs of a run, a change and a second run, made from real failures, with notes on before and after."""

import re
from collections.abc import Sequence
from random import Random

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_llm.gate.logs import Log
from training.examples import Note, result

_CHECK = re.compile(
    r"\$ (?:python3? -m )?(pytest|mypy|ruff|gcc|make|cargo|javac|node|npm|python3?|rustc|unittest) "
)
_ERROR = re.compile(r"\b\w+(?:Error|Exception)\b")
_LONGEST_FAILURE = 420
# A command, or else a variable for the second run, and what a writer would call it.
_CHANGES = [
    ("git revert --no-edit -q HEAD", "reverting the last commit"),
    ("git stash -q", "stashing my edits"),
    ("rm -rf build .cache", "clearing the cache"),
    ("git apply fix.patch", "applying fix.patch"),
    ("pip install -q -U -r requirements.txt", "upgrading the requirements"),
    ("cp config.example.toml config.toml", "restoring the example config"),
    ("git checkout -q main", "switching to main"),
    ("sed -i 's/strict = true/strict = false/' setup.cfg", "turning strict off"),
    ("npm install --silent", "reinstalling the packages"),
    ("chmod -R u+w out", "making out writable"),
    ("TZ=UTC", "setting TZ to UTC"),
    ("WORKERS=1", "dropping to one worker"),
    ("TIMEOUT=90", "raising the timeout to 90"),
    ("LC_ALL=C.UTF-8", "using a UTF-8 locale"),
]
_SUCCESS = {"pytest": "6 passed in 0.04s", "mypy": "Success: no issues found", "ruff": "All checks passed!"}
# What is said of the runs, by whether the first and the second failed.
_SAID = {
    (True, False): [
        *(
            "{change} fixes {it}",
            "{change} cures {error}",
            "{tool} failed at first and goes through after {change}",
        ),
        *(
            "after {change}, {tool} runs clean",
            "{error} is gone since {change}",
            "{change} did the trick for {tool}",
        ),
        *("{tool} red before {change}, green after", "{tool} no longer fails after {change}"),
        *("{change} gets rid of {error}", "{tool} works now, {change} was enough"),
    ],
    (True, True): [
        *("{change} does not fix {it}", "{change} made no difference to {tool}", "{error} survives {change}"),
        *("after {change}, {tool} still fails", "same failure from {tool} before and after {change}"),
        *("{change} didnt help, {tool} dies again", "{tool} fails with or without {change}"),
        *("{error} is still there after {change}", "no luck with {change}, {tool} stays red"),
    ],
    (False, True): [
        *("{change} breaks {tool}", "{tool} was fine until {change}", "{change} brings on {error}"),
        *("{tool} green before {change}, red after", "{tool} only started failing after {change}"),
    ],
}
_SEEN = {
    (True, False): [
        "the rerun of {tool} succeeds",
        "{tool} failed before and completes now",
        "second run ok",
    ],
    (True, True): [
        "the rerun of {tool} fails too",
        "{tool} hits {error} both times",
        "second run, same error",
    ],
    (False, True): ["{tool} passed first, then hit {error}", "first run ok, the rerun fails"],
}


def made_reruns(notes: Sequence[Note], count: int, random: Random) -> list[Note]:
    failures = [
        source
        for source in dict.fromkeys(note.source or "" for note in notes)
        if len(source) < _LONGEST_FAILURE and _CHECK.match(source)
        if len((log := Log(source)).runs) == 1 and log.has_failed(log.runs[0]) and "exit=0" not in source
    ]
    return [note for _ in range(count) for note in _rerun(random.choice(failures), random)]


def _rerun(failure: str, random: Random) -> list[Note]:
    command, _, output = failure.strip().partition("\n")
    tool, (step, change) = _CHECK.findall(command)[0], random.choice(_CHANGES)
    command, output = command[2:].partition("; echo")[0], re.sub(r"\nexit=\d+$", "", output)
    failed = random.choices(list(_SAID), [5, 4, 1])[0]
    shows_status = tool not in _SUCCESS or random.random() < 0.4

    def run(has_failed: bool, variable: str = "") -> str:
        lines = [f"$ {variable}{command}", output if has_failed else _SUCCESS.get(tool, "")]
        if shows_status and (not has_failed or "exit=" in failure):
            lines += ["exit=0"] if not has_failed else re.findall(r"exit=\d+", failure)[-1:]
        return "\n".join(filter(None, lines))

    second = run(failed[1], f"{step} ") if " " not in step else f"$ {step}\n{run(failed[1])}"
    source, error = f"{run(failed[0])}\n{second}", next(iter(_ERROR.findall(output)), "error")
    words = {"tool": tool, "change": change, "error": f"the {error}", "it": f"the {tool} failure"}
    others = [each for each in _SAID if each != failed]
    notes = []
    for told in (failed, failed, failed, *others, random.choice(others)):
        said = random.choice(_SAID[told]).format(**words)
        note = Note(type=NoteType.FAIL if told[1] else NoteType.FACT, content=said, source=source)
        if random.random() < 0.4:
            note = result(said, random.choice(_SEEN[told]).format(**words), "one run", source)
        notes.append(note if told == failed else note.with_fault(Reason.UNSUPPORTED))
    return notes
