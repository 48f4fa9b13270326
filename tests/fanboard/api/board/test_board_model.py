"""Random histories of a real board, checked step by step against a list and the rules in plain words."""

import re
from dataclasses import dataclass

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.groups import SMALL_BOARD, form_group, lapse, result

WRITERS = st.integers(0, 2)
NOTES = st.tuples(
    st.sampled_from(["FACT", "FAIL", "CLAIM", "CLAIM", "RESULT"]),
    st.sampled_from(["alpha", "ALPHA", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "REJECTME"]),
    st.sampled_from([None, None, "src/", "src/a.py", "docs/a.md"]),
)


@dataclass
class Entry:
    id: int | None
    writer: int
    type: str
    text: str
    key: str | None


def overlap(one, other):
    return one and other and (one.startswith(other) or other.startswith(one))


def expected(board, new):
    """What should become of `new`. The board is changed to match."""
    same = next((note for note in board if note.text == new.text), None)
    own = [note for note in board if (note.writer, note.type) == (new.writer, new.type)]
    if new.type == "CLAIM":
        if same in own and same.key == new.key:
            return "renewed"
        rivals = [
            n for n in board if overlap(n.key, new.key) and (n.writer != new.writer or n.key == new.key)
        ]
        if rivals or (same and same.type == "CLAIM"):
            return "claim_held"
    if same:
        return "duplicate"
    if new.type == "CLAIM" and len(own) == 2:
        return "claim_cap"
    if new.type != "RESULT" and len(board) >= SMALL_BOARD:
        return "board_full"
    if "rejectme" in new.text:
        return "vague"
    if new.type == "RESULT" and own:
        board.remove(own[0])
    board.append(new)
    return "admitted"


class History(RuleBasedStateMachine):
    def __init__(self, stack, client):
        super().__init__()
        self.stack = stack
        self.root, *self.writers = form_group(client, 3)
        self.board = []
        self.known_to_reader = set()

    @rule(writer=WRITERS, note=NOTES)
    def share(self, writer, note):
        kind, word, key = note
        content = result(word) if kind == "RESULT" else word
        entry = Entry(None, writer, kind, content.lower(), key if kind == "CLAIM" else None)

        shared = self.writers[writer].share(kind, content, key=key)

        outcome = (
            "admitted" if shared.admitted else "renewed" if shared.renewed_claims else shared.rejected[0].code
        )
        assert outcome == expected(self.board, entry)
        entry.id = shared.admitted[0].id if shared.admitted else None

    @precondition(lambda self: self.board)
    @rule(data=st.data())
    def remove(self, data):
        note = self.board.pop(data.draw(st.integers(0, len(self.board) - 1)))
        if note.type == "CLAIM" and data.draw(st.booleans()):
            lapse(self.stack, note.id)
        else:
            self.writers[note.writer].retract_note(note.id)

    @rule(writer=WRITERS, notes=st.lists(NOTES, min_size=3, max_size=3))
    def share_some(self, writer, notes):
        for note in notes:
            self.share(writer, note)

    @rule()
    def catch_up(self):
        """A reader that only applies its updates ends up with the board."""
        for update in iter(self.root.update, None):
            added = set(map(int, re.findall(r"^\[n(\d+) ", update.content, re.MULTILINE)))
            gone = re.findall(r"^n(\d+) (?:superseded|expired|retracted)", update.content, re.MULTILINE)
            assert not added & self.known_to_reader
            self.known_to_reader = (self.known_to_reader | added) - set(map(int, gone))
        assert self.known_to_reader == {note.id for note in self.board}

    @invariant()
    def board_is_as_expected(self):
        assert [note.id for note in self.root.board().notes] == [note.id for note in self.board]


def test_board_behaves_as_its_model(small_stack, small):
    quick = settings(
        max_examples=8,
        stateful_step_count=25,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: History(small_stack, small), settings=quick)
