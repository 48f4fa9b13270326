"""Finding the notes of a rolling board, and of its topic, that bear on some terms."""

import heapq
from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import func, select

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.policy import Policy
from fanboard_domain.board.relevance import Interest, Scorer, interest_in
from store.board import boards, term_index, topics
from store.board.tables import TopicNote
from store.db.transaction import Transaction

# For each term, a search weighs this many of the newest notes that have it, and ranks this many in all.
_SEARCHED_A_TERM = 5000
MAX_MATCHES = 300
_AS_TYPED_BONUS = 1.5
# The notes of a term that so few have are always read, however well others match.
_RARE = 10


@dataclass(frozen=True, slots=True)
class Found:
    scorer: Scorer
    # The likeliest, in no order.
    notes: list[StoredNote]


@dataclass(frozen=True, slots=True)
class Searchable:
    """All that one board can search: its own notes and its topic's. With no board, a topic's alone."""

    txn: Transaction
    board_id: UUID | None
    policy: Policy
    size: int

    @classmethod
    def of(cls, txn: Transaction, board_id: UUID | None, policy: Policy) -> "Searchable":
        size = boards.size(txn, board_id) if board_id else 0
        if policy.topic:
            elsewhere = select(func.count()).where(
                topics.standing(txn, policy.topic), TopicNote.board_id != board_id
            )
            size += txn.connection.execute(elsewhere).scalar_one()
        return cls(txn, board_id, policy, size)

    def search(self, query: str, types: Collection[str] = ()) -> list[StoredNote]:
        """Best first. A note that holds the query just as it was typed has an edge."""
        found = self.find(interest_in([query]), _SEARCHED_A_TERM, MAX_MATCHES, types)
        typed = " ".join(query.split()).casefold()

        def score(note: StoredNote) -> float:
            return found.scorer(note) * (_AS_TYPED_BONUS if typed in note.content.casefold() else 1)

        return sorted(found.notes, key=lambda note: (-score(note), -note.id))[:MAX_MATCHES]

    def find(self, interest: Interest, a_term: int, most: int, types: Collection[str] = ()) -> Found:
        scorer, note_ids = self.likeliest(interest, a_term, most, types)
        own = boards.live_among(self.txn, self.board_id, note_ids) if self.board_id else []
        elsewhere = set(note_ids) - {note.id for note in own}
        return Found(scorer, own + topics.load(self.txn, self.policy.topic, elsewhere))

    def likeliest(
        self, interest: Interest, a_term: int, most: int, types: Collection[str] = ()
    ) -> tuple[Scorer, list[int]]:
        """By the index alone. The cost has a bound, since only the newest `a_term` notes of a term count."""
        scopes = [scope for scope in (self.board_id, self.policy.topic and self.policy.topic.scope) if scope]
        having = term_index.look_up(self.txn.connection, scopes, interest, a_term, types)
        # A term that fills its allowance is a common one, of unknown count.
        counts = {
            term: len(ids) if len(ids) < a_term else max(len(ids), self.size // 20)
            for term, ids in having.items()
        }
        scorer, sums = Scorer.of(interest, counts, self.size), dict[int, float]()
        for term, note_ids in sorted(having.items()):
            weight = scorer.weights[term]
            for note_id in note_ids:
                sums[note_id] = sums.get(note_id, 0) + weight
        best = heapq.nlargest(most, sums, key=lambda note_id: (sums[note_id], note_id))
        with_rare_terms = (note_id for ids in having.values() if len(ids) <= _RARE for note_id in ids)
        return scorer, list({*best, *with_rare_terms})
