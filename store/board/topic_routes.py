"""An operator's view of topics: listing, searching, exporting and forgetting."""

from sqlalchemy import distinct, func, select

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.policy import Policy, Topic
from fanboard_domain.board.render import note_line
from fanboard_domain.board.topics import (
    NOTES_A_PAGE,
    TOPICS_A_PAGE,
    ForgetTopic,
    Forgotten,
    ListTopics,
    ReadTopic,
    RememberedNote,
    TopicNotes,
    Topics,
    TopicSummary,
)
from fanboard_domain.errors import NotFound
from store.board import topics
from store.board.search import Searchable
from store.board.tables import TopicNote
from store.db.transaction import Call


def list_topics(call: Call, request: ListTopics) -> Topics:
    summaries = (
        select(
            TopicNote.topic.label("name"),
            func.count().filter(TopicNote.type == NoteType.FACT).label("facts"),
            func.count().filter(TopicNote.type == NoteType.FAIL).label("fails"),
            func.count(distinct(TopicNote.board_id)).label("runs"),
            func.max(TopicNote.created_at).label("last_note_at"),
        )
        .where(
            topics.standing_in_tenant(call.txn, call.caller.tenant_id),
            TopicNote.topic > (request.after or ""),
        )
        .group_by(TopicNote.topic)
        .order_by(TopicNote.topic)
        .limit(TOPICS_A_PAGE + 1)
    )
    found = [TopicSummary.model_validate(row) for row in call.connection.execute(summaries).mappings()]
    page = found[:TOPICS_A_PAGE]
    return Topics(topics=page, next=page[-1].name if len(found) > len(page) else None)


def read_topic(call: Call, request: ReadTopic) -> TopicNotes:
    txn, topic = call.txn, Topic(call.caller.tenant_id, request.topic)
    searchable = Searchable.of(txn, None, Policy(is_rolling=True, topic=topic))
    if not searchable.size:
        raise _no_such_topic(topic)
    if request.query:
        return TopicNotes(
            notes=with_evidence(call, searchable.search(request.query)[:NOTES_A_PAGE]), next=None
        )
    later = topics.WITHOUT_EVIDENCE.where(topics.standing(txn, topic), TopicNote.id > request.after)
    found = [
        topics.as_note(row)
        for row in call.connection.execute(later.order_by(TopicNote.id).limit(NOTES_A_PAGE + 1))
    ]
    page = found[:NOTES_A_PAGE]
    return TopicNotes(notes=with_evidence(call, page), next=page[-1].id if len(found) > len(page) else None)


def forget_topic(call: Call, request: ForgetTopic) -> Forgotten:
    """A board that has not been purged keeps its own copy of a note, but no search finds it."""
    topic = Topic(call.caller.tenant_id, request.topic)
    which = (TopicNote.tenant_id == topic.tenant_id) & (TopicNote.topic == topic.name)
    if request.note_id is not None:
        which &= TopicNote.id == request.note_id
    if forgotten := topics.forget(call.connection, which):
        return Forgotten(notes=forgotten)
    if request.note_id is not None:
        raise NotFound(f"Topic {topic.name!r} has no note n{request.note_id}.")
    raise _no_such_topic(topic)


def with_evidence(call: Call, notes: list[StoredNote]) -> list[RememberedNote]:
    kept = select(TopicNote.id, TopicNote.evidence).where(TopicNote.id.in_([note.id for note in notes]))
    evidence = dict(call.connection.execute(kept).all())
    return [
        RememberedNote(
            **dict(note.view()), line=note_line(note, call.txn.now), evidence=evidence.get(note.id)
        )
        for note in notes
    ]


def _no_such_topic(topic: Topic) -> NotFound:
    return NotFound(f"Topic {topic.name!r} has no notes. `fanboard topic list` shows those that have.")
