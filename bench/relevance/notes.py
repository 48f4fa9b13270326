"""The benchmark's notes.

The goals are in a user's words, and each has five notes in an engineer's. All are model-written and
model-labelled. The ranking was tuned on `tuning.jsonl`, and `unseen.jsonl` was written afterwards.
The rest of a board is made from templates that use many of the tuning set's words.
"""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Note = dict[str, str]

_AREAS = (
    "billing auth export mail search storage reminders catalog webhooks web db orders users admin api jobs"
)
_THINGS = (
    "order invoice customer session token report page image queue price user payment file query index cache "
    "message template request connection upload schedule product account role"
)
_ACTS = "load parse validate render sync archive count merge format fetch"
_FACTS = [
    "{path}:{n} calls {name} once for each {thing}, inside the {other} loop",
    "{name} in {path} returns None for an empty {thing} instead of raising",
    "{path} keeps the {thing} list for {n} seconds, and the {other} list for ever",
    "The {thing} table has {n}k rows and no index on {other}_id, which {path} filters by",
    "{path} logs the whole {thing} at debug level when the {other} is missing",
    "tests for {name} take {n} s because {path} builds a real {thing} each time",
]
_FAILS = [
    "Renamed {name} in {path}: ImportError from the {thing} plugin at line {n}",
    "Ran {path} with {n} workers: the {thing} test fails on a duplicate {other}",
]


@dataclass(frozen=True)
class Goal:
    goal: str
    file: str
    notes: list[Note]


def goals(part: str) -> list[Goal]:
    lines = Path(__file__).with_name(f"{part}.jsonl").read_text(encoding="utf-8").splitlines()
    return [Goal(**json.loads(line)) for line in lines]


def others(seed: int) -> Iterator[Note]:
    """Without end or repeats. A quarter are FAILs."""
    chance, seen = random.Random(seed), set[str]()
    while True:
        area, act = chance.choice(_AREAS.split()), chance.choice(_ACTS.split())
        thing, other, subject = chance.sample(_THINGS.split(), 3)
        template = chance.choice(_FACTS + _FAILS)
        words = {"thing": thing, "other": other, "n": chance.randrange(2, 500)}
        content = template.format(path=f"{area}/{subject}_{act}.py", name=f"{act}_{subject}", **words)
        if content not in seen:
            seen.add(content)
            yield {"type": "FAIL" if template in _FAILS else "FACT", "content": content}
