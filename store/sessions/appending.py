"""`append_event`, for a whole batch in three statements. An event's data is stored once, in `events`."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam, func, select

from fanboard_domain.errors import FanboardError
from fanboard_domain.json_text import read_json
from fanboard_domain.messages import Mutation
from fanboard_domain.operations import APPEND_EVENT
from fanboard_domain.sessions.sessions import Event as EventView
from store.db.bulk import BulkInsert, Rows
from store.db.tables import Event
from store.db.transaction import Transaction
from store.idempotency import Replies
from store.sessions import sessions

_NEW_IDS = select(func.nextval("events_id_seq")).select_from(func.generate_series(1, bindparam("count", 1)))
_add = BulkInsert(Event, EventView.model_fields)


def append_events(
    txn: Transaction, replies: Replies, mutations: Sequence[Mutation]
) -> dict[BulkInsert, Rows]:
    """Gives the rows for `replies.flush`. A result is stored without its data, which a repeat brings."""
    if not mutations:
        return {}
    writer_ids = {mutation.session_id for mutation in mutations if mutation.session_id}
    writers = sessions.load_many(txn.connection, mutations[0].caller.tenant_id, writer_ids)
    event_ids = iter(sorted(txn.connection.scalars(_NEW_IDS, {"count": len(mutations)})))
    rows: list[dict[str, Any]] = []

    for mutation in mutations:
        if not replies.answered(mutation):
            try:
                asked = APPEND_EVENT.parse(read_json(mutation.arguments))
                writer = sessions.active_among(writers, mutation.session_id, txn.now)
            except FanboardError as refusal:
                replies.refuse(mutation, refusal)
                continue
            event = EventView(id=next(event_ids), session_id=writer.id, created_at=txn.now, **dict(asked))
            rows.append(dict(event))
            replies.succeed(mutation, _with_data(event, {}))
            replies.send_instead(mutation, event.model_dump_json())
        elif stored := replies.result_of(mutation):
            data = APPEND_EVENT.parse(read_json(mutation.arguments)).data
            replies.send_instead(mutation, _with_data(EventView.model_validate_json(stored), data))
    return {_add: rows}


def _with_data(event: EventView, data: dict[str, Any]) -> str:
    return event.model_copy(update={"data": data}).model_dump_json()
