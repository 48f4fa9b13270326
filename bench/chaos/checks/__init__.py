"""The checker: a pure function of a record. Each check yields a sentence for each breach that it finds."""

from collections.abc import Callable, Iterator

from bench.chaos.checks import holders, once, outages, readers, recovery
from bench.chaos.history import RunHistory

PROPERTIES: dict[str, tuple[Callable[[RunHistory], Iterator[str]], ...]] = {
    "What was acknowledged is there once, and nothing else": (
        once.repeats_agree,
        once.notes,
        once.boards,
        once.events,
        once.subtasks,
        once.revisions,
    ),
    "Every note had the model's verdict": (once.verified,),
    "No claim had two holders": (holders.claims,),
    "No subtask had two holders": (holders.subtasks,),
    "No live worker lost an attempt or a claim": (outages.live_workers, outages.job_attempts),
    "Every dead worker's lease lapsed": (outages.dead_workers,),
    "Every task of a job was checked, and landed once": (outages.job_landings,),
    "No cap was passed": (holders.board_caps, holders.work_caps),
    "Every unit has one lead": (holders.leads,),
    "Readers got every note once, in order": (readers.in_order,),
    f"Service came back unaided within {recovery.LIMIT_SECONDS} s": (recovery.service, recovery.processes),
    "No 500, no crash and no secret in a log": (recovery.mishaps,),
}


def check(history: RunHistory) -> dict[str, list[str]]:
    """The breaches of each property."""
    return {name: [found for part in parts for found in part(history)] for name, parts in PROPERTIES.items()}
