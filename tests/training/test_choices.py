from random import Random

from training.choices import Cited, with_choices
from training.examples import DEV, HELD_OUT, TRAINING, notes_of


def test_a_note_is_faulty_only_if_it_has_a_false_choice_and_its_choices_are_found():
    cited = Cited(
        source="2 failed", notes=("FACT {{two|!three}} tests fail, {{|!all}} in {{tax.py|!vat.py}}",)
    )

    notes = [note for seed in range(20) for note in cited.drawn(Random(seed))]

    assert {note.content for note in notes if note.admit} == {"two tests fail, in tax.py"}
    assert {
        note.content[start:end] for note in notes for start, end, is_false in note.chosen if is_false
    } == {
        "three",
        "all",
        "vat.py",
    }
    assert sum(note.weight for note in notes if note.admit) > 0
    assert {note.weight for note in notes if "three" in note.content and "vat.py" in note.content} == {0}


def test_no_source_that_is_trained_on_is_also_measured_on():
    trained = {each.source for each in [*with_choices(), *notes_of(*TRAINING)]} - {None}
    assert trained.isdisjoint(note.source for note in notes_of(*DEV, *HELD_OUT))
