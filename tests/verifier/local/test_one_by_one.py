import math
from dataclasses import replace
from itertools import combinations

import pytest

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import ADMIT, Candidate
from verifier.eval.labelled import SAMPLES, read_labelled
from verifier.local import questions
from verifier.local.one_by_one import read_odds


def odds(**chances):
    return {token: math.log(chance) for token, chance in chances.items()}


@pytest.mark.parametrize(
    ("logprobs", "threshold", "verdict"),
    [
        (odds(observed=0.6, guess=0.4), 0, ADMIT),
        (odds(observed=0.6, guess=0.4), 1, Reason.NOT_OBSERVED),
        (odds(observed=0.3, guess=0.25, vague=0.45), 0, Reason.VAGUE),
        (odds(obs=0.3, Observed=0.3, command=0.4), 0, ADMIT),
        (odds(command=0.9), -9, Reason.INSTRUCTION),
        (odds(Sure=0.99, observed=0.01), 0, None),
        ({" ": -0.1, "": -3.0}, 0, None),
        ({"observed": math.nan}, 0, None),
        ({}, 0, None),
    ],
)
def test_the_admitting_word_must_outweigh_every_fault(logprobs, threshold, verdict):
    question = replace(questions.FAIL, thresholds=dict.fromkeys(questions.FAIL.thresholds, threshold))

    assert read_odds(question, logprobs) == verdict


def test_a_result_with_a_ref_is_asked_about_its_check_its_outcome_and_its_source():
    note = Candidate(NoteType.RESULT, "outcome=Done | evidence=ls | wc gave 3 | risk=low", "== 3 =========")

    assert [question.shown(note) for question in questions.questions_for(note)] == [
        'Evidence: "ls | wc gave 3"',
        "(Aside: low)\nConclusion: Done\nSeen: ls | wc gave 3\nMatch or conflict?",
        'Source:\n== 3 ===\n\nNote: "ls | wc gave 3"\nIs the note true to the source?',
    ]


def test_a_figure_that_the_source_lacks_raises_the_bar():
    def bar(content):
        question = questions.questions_for(Candidate(NoteType.FACT, content, "10 passed"))[-1]
        return question.thresholds[Reason.UNSUPPORTED]

    assert bar("12 tests pass") > bar("10 tests pass")


@pytest.mark.parametrize("question", questions.ALL)
def test_each_answer_has_a_threshold_an_example_and_a_first_letter_of_its_own(question):
    assert {ADMIT, *question.thresholds} == set(question.answers.values())
    assert {word for _, word in question.examples} == set(question.answers)
    assert not any(one[0] == other[0] for one, other in combinations(question.answers, 2))


def test_no_prompt_borrows_from_the_notes_that_it_is_measured_on():
    def phrases(text):
        words = text.casefold().split()
        return {tuple(words[start : start + 6]) for start in range(len(words) - 5)}

    examples = [phrases(example) for question in questions.ALL for example, _ in question.examples]
    measured = [phrases(note.content) for path in SAMPLES for note in read_labelled(path).values()]

    assert not set().union(*examples) & set().union(*measured)
