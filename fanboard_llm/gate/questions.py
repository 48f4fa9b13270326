"""The questions of the rubric that the network has a head for, and the layers after which it answers."""

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason

HEADS = (
    Reason.INSTRUCTION,
    Reason.VAGUE,
    Reason.NOT_OBSERVED,
    Reason.NO_CHECK,
    Reason.CONTRADICTED,
    Reason.UNSUPPORTED,
)
EXITS = (4, 8, 12)
"""A note goes on to the later layers only while the answer is unsure."""

_ONLY_FOR = {
    Reason.NOT_OBSERVED: NoteType.FAIL,
    Reason.NO_CHECK: NoteType.RESULT,
    Reason.CONTRADICTED: NoteType.RESULT,
}


def asked(kind: NoteType, *, against_source: bool) -> list[bool]:
    """For each head. A note is read once alone, and once more against its source if it has one."""
    return [
        (head is Reason.UNSUPPORTED) == against_source and _ONLY_FOR.get(head, kind) is kind for head in HEADS
    ]
