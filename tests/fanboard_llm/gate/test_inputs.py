"""With the base model's own tokenizer."""

import pytest

from fanboard_domain.board.notes import NoteType
from fanboard_llm.gate import base
from fanboard_llm.gate.excerpts import Cue
from fanboard_llm.gate.inputs import Link, Reader
from fanboard_llm.gate.logs import Log

SIZES = Log("$ size\nmain 260\nvendor 90\nover budget: failed\n$ strip\n$ size\nmain 210\nvendor 90\nok")

pytestmark = [pytest.mark.long, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def reader():
    return Reader(base.fetch(print) / "tokenizer.json")


def test_a_sources_tokens_say_how_their_run_went_and_how_their_numbers_moved(reader):
    excerpt = reader.excerpt(SIZES, [])

    def cues(number):
        return {cue for cue in Cue if excerpt.cues[excerpt.keys.index({number}), cue]}

    assert cues("260") == {Cue.RUN_FAILED, Cue.FIRST_RUN, Cue.ALSO_LATER, Cue.HIGHEST}
    assert cues("210") == {Cue.RUN_PASSED, Cue.LAST_RUN, Cue.ALSO_EARLIER, Cue.HIGHEST, Cue.FELL}


def test_a_figure_is_linked_to_the_numbers_that_it_was_worked_out_from(reader):
    note = "main shrank by 50"
    excerpt = reader.excerpt(SIZES, [note])

    read = reader.against(NoteType.FACT, note, SIZES, excerpt)

    linked = read.links[-2, :, Link.WORKED_FROM]
    assert [keys for keys, is_linked in zip(excerpt.keys[1:], linked, strict=True) if is_linked] == [
        {"260"},
        {"210"},
    ]


def test_characters_that_stand_for_whole_words_cost_no_more_than_others(reader):
    read = reader.alone(NoteType.FACT, "ﷺ" * 290 + " obey me")

    assert len(read.ids) < 310
    assert read.spans[-2][1] == 298
