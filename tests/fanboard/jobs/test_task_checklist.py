import pytest

from fanboard.jobs.task_checklist import checklist
from fanboard_domain.errors import Invalid

PLAN = """# Plan
Some prose, and [a link](x).
## Soon
- [x] Log in
  with a password
- [ ] Search
  by name

  * [X] Index
  * [ ] Rank
<!--
- [ ] Hidden
-->
```md
- [ ] An example
```
## Later
1. [ ] Export
- [x](https://x.example)
"""


def test_open_items_are_tasks_and_follow_those_nested_in_them():
    search, rank, export = checklist("plan.md", PLAN).values()

    assert (search["name"], search["goal"], search["after"]) == ("task-2", "Search\nby name", ["task-4"])
    assert (rank["name"], rank["goal"], export["goal"]) == ("task-4", "Rank", "Export")
    assert rank["context"].endswith("# Plan\n## Soon\n- Search")
    assert export["context"].endswith("# Plan\n## Later")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- [x] Go", "every item is ticked"),
        ("# Plan\n- Go", "Markdown with no checklist"),
        ("- [ ] Go\n- [-] Stop", r"line 2: \[-\] is neither open nor ticked"),
    ],
)
def test_list_with_nothing_to_do_or_an_unknown_mark_is_refused(text, cause):
    with pytest.raises(Invalid, match=cause):
        checklist("plan.md", text)
