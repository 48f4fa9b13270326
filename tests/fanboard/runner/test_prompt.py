from uuid import uuid4

from fanboard.runner.prompt import describe_parents
from fanboard_domain.work.subtasks import ParentResult


def test_task_after_thousands_is_shown_the_first_and_told_of_the_rest():
    parents = [
        ParentResult(task_id=uuid4(), goal=f"Step {number}", status="done", summary="ok", metadata=None)
        for number in range(1999)
    ]

    text = describe_parents(parents)

    assert text.endswith("1979 more: `worker_context` with after=20 has them.")
    assert text.count("> Goal:") == 20


def test_long_results_of_many_parents_are_shortened_to_both_ends():
    summary = "began\n" + "a line of output\n" * 500 + "ended"
    parents = [
        ParentResult(task_id=uuid4(), goal="Migrate", status="done", summary=summary, metadata=None)
        for _ in range(20)
    ]

    text = describe_parents(parents)

    assert len(text) < 22_000
    assert [text.count(part) for part in ("began", "ended", "`worker_context` has it whole")] == [20] * 3
    assert "shortened" not in describe_parents(parents[:1])
