from datetime import UTC, datetime, timedelta
from uuid import uuid4

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import ChangeKind, NoteStatus, NoteType
from fanboard_domain.board.render import NumberedChange, delta, note_line, window

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def note(note_id, kind, content="x" * 150):
    created = NOW - timedelta(seconds=130)
    expires = NOW + timedelta(seconds=45) if kind == "CLAIM" else None
    return StoredNote(
        note_id, uuid4(), "w3f2a", NoteType(kind), content, "", None, None, NoteStatus.ACTIVE,
        created, created, expires, None,
    )  # fmt: skip


def test_line_has_id_writer_type_age_and_a_claims_time_left():
    assert note_line(note(42, "FAIL", "no"), NOW) == "[n42 w3f2a/FAIL +2m] no"
    assert note_line(note(7, "CLAIM", "mine"), NOW) == "[n7 w3f2a/CLAIM +2m ttl 45s] mine"


def test_window_orders_by_priority():
    notes = [note(n, kind) for n, kind in enumerate(["CLAIM", "FAIL", "FACT", "RESULT"])]

    assert [line.split()[0] for line in window(notes, NOW, 600).text.splitlines()[1:]] == [
        "[n3",
        "[n2",
        "[n1",
        "[n0",
    ]


def test_dead_ends_keep_their_share_of_a_crowded_window_and_the_rest_is_counted():
    notes = [note(n, "FAIL" if n < 10 else "RESULT") for n in range(60)]

    view = window(notes, NOW, 600)

    assert len(view.text) <= 2400
    assert [shown.id for shown in view.shown if shown.type == "FAIL"] == [9, 8, 7, 6]
    assert view.text.splitlines()[-1].startswith(f"+{60 - len(view.shown)} more")


def test_delta_counts_what_it_leaves_for_the_next_and_always_moves_on():
    changes = [NumberedChange(n, ChangeKind.ADDED, note(n, "FACT")) for n in range(1, 21)]

    fitting = delta(changes, 20, NOW, 1200)

    assert len(fitting.text) <= 1200
    assert (fitting.through, fitting.text.splitlines()[-1]) == (6, "+14 more in the next update")
    assert delta(changes, 20, NOW, 10).through == 1
