"""The checks that need neither the model nor the board: a note's form, and the scans."""

from fanboard_domain.board.citations import Citation, cite
from fanboard_domain.board.drafts import Draft, Refusal, read_draft
from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Candidate
from verifier.scans import scan


def check_note(note: object) -> Draft | Refusal:
    draft = read_draft(note)
    if isinstance(draft, Draft) and (reason := scan(draft.content) or (draft.key and _scan_key(note))):
        return Refusal(reason=reason)
    return draft


def check_source(source: str | None, draft: Draft) -> Citation | Refusal:
    """`source` is the text behind the draft's ref, or None if the ref names nothing in the writer's group."""
    if source is None:
        return Refusal(reason=Reason.BAD_REF)
    citation = cite(source, draft.content)
    is_unsafe = any(scan(text, is_source=True) for text in citation.to_scan)
    return Refusal(reason=Reason.UNSAFE_REF) if is_unsafe else citation


def screen(note_type: NoteType, content: str, evidence: str | None) -> Candidate | Reason:
    """Both checks, for a note that belongs to no board."""
    draft = check_note({"type": note_type.value, "content": content})
    if isinstance(draft, Refusal):
        return draft.reason
    if evidence is None:
        return draft.candidate(None)
    cited = check_source(evidence, draft)
    return cited.reason if isinstance(cited, Refusal) else draft.candidate(cited.judged)


def _scan_key(note: object) -> Reason | None:
    """As it was typed: the clean form is in lower case, which would hide most secrets from the scan."""
    key = note.get("key") if isinstance(note, dict) else None
    return scan(key.encode(errors="replace").decode()) if isinstance(key, str) else None
