import pytest

from fanboard.jobs.running import require_same
from fanboard_domain.errors import Invalid
from fanboard_domain.work.jobs import JobTask

TASKS = [JobTask(name="a", goal="Go"), JobTask(name="b", goal="Stop")]


def test_resuming_takes_the_same_tasks_in_any_order():
    require_same(TASKS, {"b": "Stop", "a": "Go"})


def test_resuming_with_other_tasks_names_each_difference():
    with pytest.raises(Invalid, match=r"1 new \('a'\); 1 with another goal \('b'\); 1 left out \('c'\)"):
        require_same(TASKS, {"b": "Wait", "c": "Go"})
