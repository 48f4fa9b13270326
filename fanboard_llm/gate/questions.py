"""The gate's two networks, and the questions of the rubric that each has a head for."""

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason

HEADS = {
    "note": (Reason.INSTRUCTION, Reason.VAGUE, Reason.NOT_OBSERVED, Reason.NO_CHECK, Reason.CONTRADICTED),
    "source": (Reason.UNSUPPORTED,),
}

_ONLY_FOR = {
    Reason.NOT_OBSERVED: NoteType.FAIL,
    Reason.NO_CHECK: NoteType.RESULT,
    Reason.CONTRADICTED: NoteType.RESULT,
}


def applies(fault: Reason, kind: NoteType) -> bool:
    return _ONLY_FOR.get(fault, kind) is kind
