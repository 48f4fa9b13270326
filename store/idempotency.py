"""Exactly once. A mutation is closed, and its result recorded, in the mutation's own transaction.

A copy of its message then finds its reply, or the whole result under its request id, which says the same.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import Executable, Text, Uuid, any_, bindparam, cast, null, select, union_all, update

from fanboard_domain import operations
from fanboard_domain.errors import Conflict, FanboardError, Unavailable
from fanboard_domain.messages import Mutation, Reply
from store.db.bulk import BulkInsert, Rows, insert_all
from store.db.tables import RequestRecord, StoredReply
from store.db.transaction import Transaction
from store.tenants import credentials

# A mutation this near its deadline is left out, so that it does not fail the commit of its whole batch.
_TIME_TO_COMMIT = timedelta(milliseconds=200)

# The busiest operations, whose stored answers are only ids, times, advice and quoted notes.
_WITHOUT_TEXT = {
    operation.name
    for operation in (
        operations.SHARE_NOTE,
        operations.RENEW_LEASE,
        operations.RENEW_LEASES,
        operations.APPEND_LOG,
        operations.APPEND_EVENT,
    )
}

_REWRITE = update(RequestRecord).where(
    RequestRecord.tenant_id == bindparam("tenant"),
    RequestRecord.actor == bindparam("by"),
    RequestRecord.request_id == bindparam("id"),
)


@dataclass
class KeptResult:
    """A `RequestRecord` row: what a repeat with the same request id is answered with."""

    tenant_id: UUID
    actor: str
    request_id: str
    fingerprint: str
    result: str
    complete: bool
    received_at: datetime
    has_text: bool


_KEPT = [RequestRecord.__table__.c[field.name] for field in fields(KeptResult)]
_NO_RECORD = [null() for _ in _KEPT]
# Three questions in one round trip: the kept results, the mutations' replies, and the credentials that hold.
_KNOWN: Executable = union_all(
    select(cast(null(), Uuid), cast(null(), Text), *_KEPT).where(
        RequestRecord.tenant_id == bindparam("tenant"), RequestRecord.request_id == any_(bindparam("keys"))
    ),
    select(StoredReply.id, StoredReply.reply, *_NO_RECORD).where(
        StoredReply.id == any_(bindparam("mutations"))
    ),
    credentials.STILL_VALID.add_columns(null(), *_NO_RECORD),
)
_add_records = BulkInsert(RequestRecord, [column.name for column in _KEPT])
_store_replies = BulkInsert(StoredReply, ["id", "reply", "deadline", "tenant_id", "has_text"])


def _has_text(mutation: Mutation, result: str | None) -> bool:
    return result is not None and mutation.operation not in _WITHOUT_TEXT


class Replies:
    """What is known of one batch's mutations. Ask `answered` before working on one, and `flush` last."""

    def __init__(self, txn: Transaction, mutations: Sequence[Mutation]) -> None:
        self._txn = txn
        sought = {
            "tenant": mutations[0].caller.tenant_id,
            "keys": [mutation.request_id for mutation in mutations if mutation.request_id],
            "mutations": [mutation.id for mutation in mutations],
            "ids": list({mutation.caller.credential_id for mutation in mutations}),
        }
        known = txn.connection.execute(_KNOWN, sought).all()
        self._replies = {row[0]: Reply.model_validate_json(row[1]) for row in known if row[1]}
        self._valid = {row[0] for row in known if row[0] and not row[1]}
        self._records: dict[tuple[str, str | None], KeptResult] = {
            (row.actor, row.request_id): KeptResult(*row[2:]) for row in known if row[0] is None
        }
        self._new_records: list[KeptResult] = []
        self._completed: list[KeptResult] = []
        self._closing: list[tuple[Mutation, Reply]] = []
        self._needing_no_reply: set[UUID] = set()

    @property
    def all(self) -> list[Reply]:
        return list(self._replies.values())

    @property
    def has_writes(self) -> bool:
        return bool(self._closing)

    def answered(self, mutation: Mutation) -> bool:
        """Answer a mutation that needs no work: a copy, a late one, a repeat or an impostor."""
        if mutation.id in self._replies:
            return True
        record = self.record_of(mutation)
        if self._txn.now + _TIME_TO_COMMIT > mutation.start_by:
            late = Unavailable("The request waited too long. Repeat it with the same key.", retry_after=1)
            self._replies[mutation.id] = Reply.refusing(mutation, late)
        elif mutation.caller.credential_id not in self._valid:
            self.refuse(mutation, credentials.not_valid())
        elif record and record.fingerprint != mutation.fingerprint:
            self.refuse(mutation, Conflict("This Idempotency-Key was already used for a different request."))
        elif record and record.complete:
            self.close(mutation, Reply(mutation_id=mutation.id, result=record.result))
        return mutation.id in self._replies

    def record_of(self, mutation: Mutation) -> KeptResult | None:
        return self._records.get((mutation.caller.actor, mutation.request_id))

    def result_of(self, mutation: Mutation) -> str | None:
        """Of one that has been answered. None for a refusal."""
        return self._replies[mutation.id].result

    def send_instead(self, mutation: Mutation, result: str) -> None:
        """What is stored stays as it is."""
        self._replies[mutation.id] = self._replies[mutation.id].model_copy(update={"result": result})

    def succeed(self, mutation: Mutation, result: str | None) -> None:
        """No result is remembered if there is none, so that a repeat looks again."""
        self.close(mutation, Reply(mutation_id=mutation.id, result=result))
        if result is not None:
            self.remember(mutation, result)

    def succeed_unrecorded(self, mutation: Mutation, result: str) -> None:
        """For what may as well be done twice. A copy or a repeat does it again."""
        self.close(mutation, Reply(mutation_id=mutation.id, result=result))
        self._needing_no_reply.add(mutation.id)

    def refuse(self, mutation: Mutation, error: FanboardError) -> None:
        self.close(mutation, Reply.refusing(mutation, error))

    def close(self, mutation: Mutation, reply: Reply) -> None:
        self._replies[mutation.id] = reply
        self._closing.append((mutation, reply))

    def remember(self, mutation: Mutation, result: str, *, complete: bool = True) -> None:
        """Keep a result under the mutation's request id, if it has one."""
        if record := self.record_of(mutation):
            record.result, record.complete = result, complete
            self._completed.append(record)
        elif mutation.request_id:
            caller = mutation.caller
            record = KeptResult(
                caller.tenant_id, caller.actor, mutation.request_id, mutation.fingerprint,
                result, complete, mutation.received_at, _has_text(mutation, result),
            )  # fmt: skip
            self._records[caller.actor, mutation.request_id] = record
            self._new_records.append(record)
            if complete and self._record_outlasts_copies(mutation):
                self._needing_no_reply.add(mutation.id)

    def _record_outlasts_copies(self, mutation: Mutation) -> bool:
        """Handing a lease back deletes its record, and the sweeper may be set to keep none."""
        purged_at = mutation.received_at + timedelta(days=self._txn.settings.board.purge_after_days)
        return mutation.operation != operations.TAKE_WORK.name and purged_at > mutation.deadline

    def flush(self, also: Mapping[BulkInsert, Rows] | None = None) -> None:
        """A plain INSERT: one id used on two boards at once fails here, and the rerun sees the conflict.

        `also` are other rows, which share the round trip.
        """
        connection = self._txn.connection
        for record in self._completed:
            key = {"tenant": record.tenant_id, "by": record.actor, "id": record.request_id}
            connection.execute(_REWRITE, key | {"result": record.result, "complete": record.complete})
        # The reply with the first deadline is stored in any case, so that its CHECK guards the commit.
        first = min((mutation for mutation, _ in self._closing), key=lambda m: m.deadline, default=None)
        replies = [
            {
                "id": mutation.id,
                "reply": reply.model_dump_json(),
                "deadline": mutation.deadline,
                "tenant_id": mutation.caller.tenant_id,
                "has_text": _has_text(mutation, reply.result),
            }
            for mutation, reply in self._closing
            if mutation is first or mutation.id not in self._needing_no_reply
        ]
        records = [vars(record) for record in self._new_records]
        insert_all(connection, {**(also or {}), _add_records: records, _store_replies: replies})
