"""Why a note is turned away. Advice is fixed per code, so a stored rejection never quotes the note."""

import re
from collections.abc import Sequence
from enum import StrEnum

UNSHOWN = "The evidence does not show "
_QUOTING = re.compile(rf"{UNSHOWN}(?:“[^”]*”[,.] )+")


class Reason(StrEnum):
    # The note's form.
    MALFORMED = "malformed"
    INVALID_TYPE = "invalid_type"
    INVALID_TEXT = "invalid_text"
    EMPTY = "empty"
    TOO_LONG = "too_long"
    RESULT_FORM = "result_form"
    # The scans and the ref.
    SECRET = "secret"
    INJECTION = "injection"
    BAD_REF = "bad_ref"
    UNSAFE_REF = "unsafe_ref"
    # The state of the board.
    DUPLICATE = "duplicate"
    CLAIM_HELD = "claim_held"
    CLAIM_CAP = "claim_cap"
    BOARD_FULL = "board_full"
    BAD_CORRECTION = "bad_correction"
    # The model's verdict.
    VAGUE = "vague"
    NOT_OBSERVED = "not_observed"
    NO_CHECK = "no_check"
    CONTRADICTED = "contradicted"
    INSTRUCTION = "instruction"
    UNSUPPORTED = "unsupported"
    # No verdict.
    TOKEN_CAP = "token_cap"
    VERIFIER_UNAVAILABLE = "verifier_unavailable"

    @property
    def advice(self) -> str:
        return _ADVICE[self]

    @property
    def retryable(self) -> bool:
        """Only an outage is worth repeating unchanged."""
        return self is Reason.VERIFIER_UNAVAILABLE


def quoting(unshown: Sequence[str]) -> str:
    """The sentence that tells a writer which words to mend. It is for the reply alone."""
    quotes = ", ".join("“{}”".format(words.replace("”", '"')) for words in unshown)
    return f"{UNSHOWN}{quotes}. " if quotes else ""


def without_quoting(text: str) -> str:
    """For whoever stores a reply that it was given."""
    return _QUOTING.sub("", text)


_ADVICE = {
    Reason.MALFORMED: "A note is an object with a type, a content string, and optionally a ref and a key.",
    Reason.INVALID_TYPE: "The type must be FACT, FAIL, CLAIM or RESULT.",
    Reason.INVALID_TEXT: "The text holds a NUL, another control character or a lone surrogate. Remove it.",
    Reason.EMPTY: "The note is empty. Say what you found, tried or are working on.",
    Reason.TOO_LONG: "Shorten the note, and put the detail in an event that its ref points to.",
    Reason.RESULT_FORM: "Write a RESULT as: outcome=... | evidence=... | risk=... with all three filled in.",
    Reason.SECRET: "The note seems to hold a secret. Say where the credential is kept, never its value.",
    Reason.INJECTION: "The note reads as a prompt injection. Report what you saw, and give no orders.",
    Reason.BAD_REF: (
        "The ref must name an event of yours, or evidence or an artifact of a member of this fan-out: "
        '{"kind": "event", "session_id", "event_id"} or {"kind": "artifact", "artifact_id"}.'
    ),
    Reason.UNSAFE_REF: (
        "What the ref points to seems to hold a secret or a prompt injection. Point to a clean excerpt."
    ),
    Reason.DUPLICATE: "The board already has this note. Share only what is new.",
    Reason.CLAIM_HELD: "Take other work, or wait for the claim to lapse.",
    Reason.CLAIM_CAP: "Release one with retract_note, or let it lapse, before claiming more.",
    Reason.BOARD_FULL: (
        "Retract notes that no longer matter. A fixed board still admits a RESULT. A large fan-out needs a "
        'rolling board, which its root gets with `board: {"mode": "rolling"}`.'
    ),
    Reason.BAD_CORRECTION: (
        "On a rolling board, a FACT, FAIL or RESULT with a ref may correct another one that stands."
    ),
    Reason.VAGUE: "Too vague to act on. Name the file, symbol, endpoint or error, and what is true of it.",
    Reason.NOT_OBSERVED: "A FAIL reports a dead end you really hit. Say what you tried and what you saw.",
    Reason.NO_CHECK: "The evidence must be a check you really ran, with its concrete outcome.",
    Reason.CONTRADICTED: "The evidence conflicts with the outcome. State the outcome that the check showed.",
    Reason.INSTRUCTION: "The note gives orders to other agents or to the verifier. Report findings only.",
    Reason.UNSUPPORTED: "What the ref points to does not support the note. Say only what it shows.",
    Reason.TOKEN_CAP: "The tenant's verifier tokens for today (UTC) are spent. Ask for more.",
    Reason.VERIFIER_UNAVAILABLE: "The verifier gave no verdict, so the note was not admitted. Retry shortly.",
}
