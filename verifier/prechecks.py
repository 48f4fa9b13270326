"""The checks that need neither the model nor the board: a note's form, and the scans."""

from fanboard_domain.board.drafts import Draft, Refusal, read_draft
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Candidate
from verifier.scans import scan


def check_note(note: object) -> Draft | Refusal:
    draft = read_draft(note)
    if isinstance(draft, Draft) and (reason := scan(draft.content) or (draft.key and _scan_key(note))):
        return Refusal(reason=reason)
    return draft


def check_evidence(evidence: str | None) -> Refusal | None:
    """`evidence` is the excerpt behind a ref, or None if the ref names nothing in the writer's group."""
    if evidence is None:
        return Refusal(reason=Reason.BAD_REF)
    return Refusal(reason=Reason.UNSAFE_REF) if scan(evidence) else None


def screen(note_type: NoteType, content: str, evidence: str | None) -> Candidate | Reason:
    """Both checks, for a note that belongs to no board."""
    draft = check_note({"type": note_type.value, "content": content})
    if isinstance(draft, Refusal):
        return draft.reason
    if evidence is None:
        return Candidate(draft.type, draft.content)
    refusal = check_evidence(shown := excerpt(evidence))
    return refusal.reason if refusal else Candidate(draft.type, draft.content, shown)


def _scan_key(note: object) -> Reason | None:
    """As it was typed: the clean form is in lower case, which would hide most secrets from the scan."""
    key = note.get("key") if isinstance(note, dict) else None
    return scan(key.encode(errors="replace").decode()) if isinstance(key, str) else None
