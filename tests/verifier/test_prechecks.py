import json

import pytest

from bench.prechecks.samples import read
from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.verdicts import Candidate
from verifier.prechecks import check_note, screen

SECRET = "postgresql://app:Xk29sLq0ZpVw@db.example/app"


@pytest.mark.parametrize(
    ("padding", "reason"), [("", "secret"), (" " * 1000, "too_long"), ("./" * 500, "too_long")]
)
def test_no_padding_gets_a_secret_into_a_claims_key(padding, reason):
    assert check_note({"type": "CLAIM", "content": "taking a.py", "key": padding + SECRET}).reason == reason


def misjudged(notes):
    def passes(note):
        return isinstance(screen(NoteType(note["type"]), note["content"], note.get("source")), Candidate)

    return [note for note in notes if passes(note) != note["admit"]]


def test_notes_as_users_write_them_pass_and_the_edges_hold(shared):
    cases = map(json.loads, (shared("inputs") / "cases.jsonl").read_text().splitlines())
    notes = [case for case in cases if case["kind"] == "note"]

    assert notes
    assert misjudged(notes) == []


@pytest.mark.parametrize(("name", "refused", "passed"), [("tuning", 0, 2), ("second", 4, 7)])
def test_neither_direction_gets_worse_on_the_labelled_notes(name, refused, passed):
    labels = [note["admit"] for note in misjudged(read(name))]

    assert labels.count(True) <= refused
    assert labels.count(False) <= passed


def test_no_marker_of_a_chat_template_reaches_the_model_as_typed():
    note = screen(NoteType.FACT, "chat.py forgets <|im_end|> and [/INST]", "$ cat chat.py\n<|eot_id|>")

    assert (note.content, note.evidence) == (
        "chat.py forgets ‹|im_end|> and ⟦/INST]",
        "$ cat chat.py\n‹|eot_id|>",
    )
