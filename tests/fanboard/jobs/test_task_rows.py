import json

import pytest

from fanboard.jobs.task_file import read_tasks
from fanboard_domain.errors import Invalid


@pytest.fixture
def read(tmp_path):
    def read(text, goal=None, name="tasks.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return read_tasks(tmp_path / name, goal)

    return read


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("above", ["", "\ufeff", "Backlog||\r\n||\r\n", "sep=|\r\n"])
def test_sheet_reads_the_same_however_it_was_saved(read, delimiter, above):
    text = f'{above}ID|Title |Version\r\n007|"Say ""a, b;""\r\nthen go"|3.10\r\n||\r\n8|Go|\r\n'

    first, second = read(text.replace("|", delimiter), "{title} in {Version}")

    assert (first.name, first.goal, second.name) == ("007", 'Say "a, b;"\nthen go in 3.10', "8")
    assert (first.vars["Version"], second.vars["Version"]) == ("3.10", "")


def test_cell_stays_text(read):
    (task,) = read("title,body,PATH\n{body} \\1 $(id),x,src", "{title} {{title}} { a } in {PATH}")

    assert task.goal == "{body} \\1 $(id) {title} { a } in src"
    assert task.vars == {"title": "{body} \\1 $(id)", "body": "x"}


def test_with_no_template_columns_are_members_or_variables(read):
    a, b = read('Name,Goal,After,Priority,MODULE\na,Go {x},,,m\nb,Stop,"a,",5,n')

    assert (a.goal, a.priority, a.vars, b.after, b.priority) == ("Go {x}", 0, {"MODULE": "m"}, ["a"], 5)


def test_after_orders_tasks_unless_it_is_part_of_the_goal(read):
    assert read("id,title,after\n1,Go,\n2,Stop,1", "{title}")[1].after == ["1"]
    assert read("before,after\nold,new", "Rename {before} to {after}")[0].after == []


def test_closed_rows_are_left_out_unless_the_goal_asks_for_them(read, tmp_path):
    sheet, said = "Goal,Status,After\nA, Done,\nB,In progress,task-1\nC,won't do,", []
    issues = [{"number": 1, "state": "CLOSED"}, {"number": 2, "closed": True}, {"number": 3, "state": "OPEN"}]

    assert [(task.name, task.after) for task in read(sheet) + read(sheet, "{goal}")] == [("task-2", [])] * 2
    assert [task.name for task in read(json.dumps(issues), "Fix {number}", "issues.json")] == ["3"]
    assert len(read(sheet, "{goal} is {status}")) == 3
    read_tasks(tmp_path / "tasks.csv", say=said.append)
    assert "left out 2 rows as closed, by the column 'Status'" in said[0]


def test_column_that_repeats_a_value_names_no_task(read):
    assert [task.name for task in read("name,title\nPat,Go\nPat,Stop", "{title}")] == ["task-1", "task-2"]


def test_issues_are_named_by_number_and_nested_members_are_columns(read):
    body = "x" * 20_000
    issues = [
        {"number": 12, "body": body, "author": {"login": "pat"}, "labels": [{"name": "a"}, {"name": "b"}]},
        {"number": 9, "body": None, "author": None, "labels": []},
    ]
    goal = "#{number} {author.login} [{labels.name}] {body}"

    tasks = read(json.dumps(issues, indent=2), goal, "issues.json")

    assert [(t.name, t.goal) for t in tasks] == [("12", f"#12 pat [a, b] {body}"), ("9", "#9  [] ")]
    assert read(json.dumps(issues[1:]), goal, "issues.json") == tasks[1:]


@pytest.mark.parametrize(
    ("text", "goal", "cause"),
    [
        ("id,title\n1,Go", None, "no column 'goal'. It has 'id', 'title'. Give --goal"),
        ("id;title\n1;Go", "{titel}", "no column 'titel' for --goal. It has 'id', 'title'"),
        ("id,title\n1,Go", "Go", "the same for every task"),
        ('id,title\n1,"a\nb"\n2,Go, stop', "{title}", "line 4: the heading has 2 cells, and this row 3"),
        ('id,title\n1,"Go\n2,Stop', "{title}", "line 2: this is not CSV"),
        ("id,title\n1,", "Fix {title}", "line 2: every column that --goal names is empty"),
        ("title,Title\na,b", "{title}", "two columns are named 'title'"),
        ("id,title", "{title}", "holds no task"),
        ("title,state\nGo,closed", "{title}", "every row is closed"),
    ],
)
def test_fault_is_refused_with_its_cause(read, text, goal, cause):
    with pytest.raises(Invalid, match=cause):
        read(text, goal)
