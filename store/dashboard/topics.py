"""A topic's notes, newest first, and forgetting a wrong one wherever it is."""

from sqlalchemy import select

from fanboard_domain.board.notes import NoteStatus
from fanboard_domain.board.policy import REMEMBERED_TYPES, Policy, Topic
from fanboard_domain.board.topics import NOTES_A_PAGE
from fanboard_domain.dashboard.actions import Acted, Forget
from fanboard_domain.dashboard.board import DashboardTopic, ShowTopic
from fanboard_domain.dashboard.search import note_id_in
from fanboard_domain.errors import Conflict, NotFound
from store.board import boards, topic_routes, topics
from store.board.notes import withdraw
from store.board.search import Searchable
from store.board.tables import TopicNote
from store.dashboard import notes
from store.db import locks
from store.db.tables import Board, Note
from store.db.transaction import Call


def show_topic(call: Call, request: ShowTopic) -> DashboardTopic:
    txn, topic, query = call.txn, Topic(call.caller.tenant_id, request.topic), request.query.strip()
    end = request.offset + NOTES_A_PAGE
    if note_id := note_id_in(query):
        found = notes.of_topic(txn, topic, note_id)[request.offset :]
    elif query:
        found = Searchable.of(txn, None, Policy(is_rolling=True, topic=topic)).search(query)[request.offset :]
    else:
        newest = topics.WITHOUT_EVIDENCE.where(topics.standing(txn, topic)).order_by(TopicNote.id.desc())
        rows = call.connection.execute(newest.offset(request.offset).limit(NOTES_A_PAGE + 1))
        found = [topics.as_note(row) for row in rows]
    return DashboardTopic(
        now=txn.now,
        notes=topic_routes.with_evidence(call, found[:NOTES_A_PAGE]),
        next_offset=end if len(found) > NOTES_A_PAGE else None,
    )


def forget(call: Call, request: Forget) -> Acted:
    """Its text leaves the topic and each of its boards, as a retraction does, so that readers are told.

    It waits for several boards, so it holds the tenant's leasing lock.
    """
    txn, topic = call.txn, Topic(call.caller.tenant_id, request.topic)
    if not (wrong := next(iter(notes.of_topic(txn, topic, request.note_id)), None)):
        raise NotFound(f"Topic {topic.name!r} has no note n{request.note_id}.")
    has_text = boards.ACTIVE & (Note.digest == wrong.digest) & Note.type.in_(REMEMBERED_TYPES)
    showing = select(Note.board_id).join(Board).where(notes.in_topic(topic), has_text).order_by(Note.board_id)
    board_ids = call.connection.scalars(showing).all()
    if not board_ids and wrong.status is not NoteStatus.ACTIVE:
        raise Conflict(f"Nothing was done, because n{wrong.id} is already {wrong.status}.")
    for board_id in board_ids:
        txn = locks.and_board(txn, board_id)
    for board_id in board_ids:
        if twin := boards.find_note(txn, board_id, has_text):
            withdraw(txn, board_id, twin, caused_by=None)
    topics.end_twins(txn, topic, wrong)
    return Acted()
