"""Following refs, within one group."""

from collections.abc import Collection, Mapping
from uuid import UUID

from sqlalchemy import Connection, Text, any_, bindparam, cast, exists, select

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.citations import expansion
from fanboard_domain.board.evidence import event_evidence
from fanboard_domain.board.notes import ArtifactRef, EventRef, Ref
from fanboard_domain.ledger.records import SessionRef
from fanboard_domain.work.attempts import CHECK_EVENT
from store.db.tables import Event, Note, Session
from store.ledger import artifact_evidence

_OFFERED = ["evidence", CHECK_EVENT]
_EVENTS = (
    select(Session.board_id, Event.session_id, Event.id, Event.data)
    .join_from(Event, Session)
    .where(Event.id == any_(bindparam("events")), Session.board_id == any_(bindparam("boards")))
)


def expansions(
    connection: Connection, tenant_id: UUID, board_id: UUID, notes: Collection[StoredNote]
) -> dict[int, str]:
    """By note: what `expand_note` shows. A note is left out if it has no ref, or its source is gone."""
    found = sources(connection, tenant_id, {board_id: [note.ref for note in notes if note.ref]})[board_id]
    return {note.id: expansion(found[note.ref], note.passages) for note in notes if note.ref in found}


def sources(
    connection: Connection, tenant_id: UUID, refs: Mapping[UUID, Collection[Ref]]
) -> dict[UUID, dict[Ref, str]]:
    """By board. A ref is left out alike whether it names nothing or something outside that group."""
    found: dict[UUID, dict[Ref, str]] = {board_id: {} for board_id in refs}
    if event_ids := [ref.event_id for cited in refs.values() for ref in cited if isinstance(ref, EventRef)]:
        for row in connection.execute(_EVENTS, {"events": event_ids, "boards": list(refs)}):
            found[row.board_id][EventRef(session_id=row.session_id, event_id=row.id)] = event_evidence(
                row.data
            )
    for board_id, cited in refs.items():
        if artifact_ids := [ref.artifact_id for ref in cited if isinstance(ref, ArtifactRef)]:
            members = set(member_refs(connection, board_id))
            for artifact_id, (owner, text) in artifact_evidence(connection, tenant_id, artifact_ids).items():
                if owner in members:
                    found[board_id][ArtifactRef(artifact_id=artifact_id)] = text
    return found


def member_refs(connection: Connection, board_id: UUID) -> list[SessionRef]:
    refs = select(Session.ref_provider, Session.ref_session_id).where(Session.board_id == board_id)
    return [SessionRef(provider=provider, session_id=native) for provider, native in connection.execute(refs)]


def private_events(connection: Connection, board_id: UUID, refs: Collection[Ref]) -> set[EventRef]:
    """Those that their sessions have not offered to the group: as evidence, or by citing them in a note."""
    event_ids = [ref.event_id for ref in refs if isinstance(ref, EventRef)]
    is_cited = exists().where(
        Note.board_id == board_id, Note.ref["event_id"].as_string() == cast(Event.id, Text)
    )
    private = select(Event.session_id, Event.id).where(
        Event.id.in_(event_ids), Event.type.not_in(_OFFERED), ~is_cited
    )
    rows = connection.execute(private) if event_ids else ()
    return {EventRef(session_id=session_id, event_id=event_id) for session_id, event_id in rows}
