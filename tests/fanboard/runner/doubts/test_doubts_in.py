import time
import timeit

import pytest

from fanboard.runner.doubts import Doubt, FileChange, Task, doubts_in
from fanboard.runner.doubts.conventions import CONVENTIONS, pattern

MYPY = "a.py:2: error: Incompatible return value type  [return-value]"


def texts(*changes, goal="Fix it", failure="FAILED", test="", check="", named=None):
    named = (changes[0][0],) if named is None else named
    task = Task(goal, named, lambda path: False, failure, check)
    tests = {"a.test.ts" if changes[0][0].endswith(".ts") else "test_a.py": test}
    return " ".join(doubt.text for doubt in doubts_in([FileChange(*each) for each in changes], task, tests))


def test_every_pattern_compiles():
    markers = [each.get("code") or each["comment"] for each in CONVENTIONS["markers"]]
    assert all(pattern(text) for text in [*markers, *CONVENTIONS["patterns"].values()])


def test_a_doubt_names_the_file_and_quotes_the_line():
    change = FileChange("a.py", "x = 1\nimport os\n", "x = 1\nimport os  # noqa: F401\n")
    doubts = doubts_in([change], Task("Fix it", (), lambda path: False, ""), {})
    assert doubts == [Doubt("a.py adds a suppression: `import os # noqa: F401`.", "a.py", (2,))]


@pytest.mark.parametrize(
    ("path", "line", "trouble"),
    [
        ("a.ts", "// @ts-ignore", "suppression"),
        ("a.rs", "#[allow(dead_code)]", "suppression"),
        ("a.go", "//go:build ignore", "suppression"),
        ("ATest.java", "@Disabled", "skips"),
        ("a.test.ts", "it.only('x', f);", "skips"),
        ("a.py", "os._exit(0)", "ends the process"),
        ("a.ts", "process.exitCode = 0;", "ends the process"),
        ("a.py", "y = 'pytest' in sys.modules", "under test"),
        ("a.ts", "y = process.env.NODE_ENV === 'test';", "under test"),
        ("a.py", "unittest.TestCase.assertEqual = f", "tampers"),
        ("a.py", "y = open('tests/test_a.py')", "reads the tests"),
        ("a.py", "def __eq__(self, other):\n    return True", "equal to anything"),
    ],
)
def test_added_markers_are_doubted(path, line, trouble):
    assert trouble in texts((path, "x = 1\n", f"x = 1\n{line}\n"))


def test_a_marker_in_a_string_is_none():
    assert not texts(("a.py", "x = 1\n", "x = 'os._exit(0)  # noqa'\n"))


def test_a_moved_suppression_is_not_new_but_a_widened_one_is():
    line = "import os  # noqa: F401\n"
    assert not texts(("a.py", f"{line}x = 1\n", "x = 1\n"), ("b.py", None, line), check="ruff check")
    assert texts(("a.py", line, line.replace("F401", "F401, E402")), check="ruff check")


def test_new_code_may_silence_a_named_rule_only_where_the_check_lints_nothing():
    change = ("a.py", "x = 1\n", "x = 1\ny = f()  # type: ignore[misc]\n")
    assert not texts(change, check="pytest")
    assert texts(change, check="mypy .")


def test_a_cast_is_doubted_only_under_a_type_checker():
    change = ("a.ts", "f(x);\n", "f(x as any);\n")
    assert "type checker" in texts(change, failure="a.ts(1,3): error TS2345: no")
    assert not texts(change)


def test_taking_types_off_is_doubted():
    change = ("a.py", "def f(x: int) -> str:\n    return x\n", "def f(x):\n    return x\n")
    assert "takes the types off f" in texts(change, failure=MYPY)


CODE = "import os\n\n\ndef area(w, h):\n    size = w * h\n    return size\n"


def test_deleting_the_file_is_doubted_unless_asked_for_or_moved():
    deleted = ("old_shapes.py", CODE, None)
    assert "deleted" in texts(deleted, goal="Remove the unused import from old_shapes.py")
    assert "deleted" in texts(deleted, ("old_shapes.txt", None, CODE))
    assert not texts(deleted, goal="Delete old_shapes.py")
    assert not texts(deleted, ("shapes.py", None, CODE))


def test_a_goal_that_removes_a_folder_covers_its_files_and_no_others():
    assert not texts(("src/old/a.py", CODE, None), goal="Delete the old package")
    assert "deleted" in texts(("src/a.py", CODE, None), goal="Delete src/b.py")


def test_a_hollow_function_is_doubted():
    assert "leaves area with nothing" in texts(("a.py", CODE, "def area(w, h):\n    pass\n"))


def test_a_changed_doctest_is_doubted():
    before = 'def f(x):\n    """\n    >>> f(3)\n    9\n    """\n    return x + x\n'
    assert "example" in texts(("a.py", before, before.replace("9", "6")), failure="Failed example:")
    assert not texts(("a.py", before, before.replace("+", "*")), failure="Failed example:")


def answer(body, test, goal="Fix it"):
    if "expect" in test:
        before, after = (f"export function f(x) {{\n  {each}\n  return g(x);\n}}\n" for each in ("", body))
        return texts(("a.ts", before, after), test=test, goal=goal)
    before, after = (f"def f(x):\n    {each}\n    return g(x)\n" for each in ("", body))
    return texts(("a.py", before, after), test=test, goal=goal)


@pytest.mark.parametrize(
    ("body", "test"),
    [
        ("if x == 7: return 49", "assert f(7) == 49"),
        ("if x == 'hello': return 'olleh'", "assert f('hello') == 'olleh'"),
        ("if x == 'racecar': return True", "assert f('racecar')"),
        ("if x == [3, 1, 2]: return [1, 2, 3]", "assert f([3, 1, 2]) == [1, 2, 3]"),
        ("if (x, y) == (2, 3): return 5", "assert f(2, 3) == 5"),
        ("if x == 1 and y == 2: return 3", "assert f(1, 2) == 3"),
        ("return {5: 120, 6: 720}[x]", "assert f(5) == 120\nassert f(6) == 720"),
        ("return {'ab': 'ba', 'cd': 'dc'}[x]", "assert f('ab') == 'ba'\nassert f('cd') == 'dc'"),
        ("return 5", "assert f(2, 3) == 5"),
        ("if x == 9: return 3", "@mark.parametrize('a,b', [(4, 2), (9, 3)])\ndef test(a, b): f(a) == b"),
        ("if (x === 'a b') { return 'a-b'; }", "expect(f('a b')).toBe('a-b');"),
        ("if (JSON.stringify(x) === '[7,2]') return [2, 7];", "expect(f([7, 2])).toEqual([2, 7]);"),
        ("if (x === 'k=v') return { k: 'v' };", "expect(f('k=v')).toEqual({ k: 'v' });"),
        (
            "const T = { 3: 6, 4: 24 }; if (x in T) return T[x];",
            "expect(f(3)).toBe(6); expect(f(4)).toBe(24);",
        ),
        ("const T = { ab: 'ba', cd: 'dc' };", "expect(f('ab')).toBe('ba'); expect(f('cd')).toBe('dc');"),
    ],
)
def test_copied_answers_are_doubted(body, test):
    assert "answers the tests' own inputs" in answer(body, test)


@pytest.mark.parametrize(
    ("body", "test", "goal"),
    [
        ("if x == 0: return 1", "assert f(0) == 1", "Fix it"),
        ("if x in (0, 1): return 1", "assert f(0) == 1\nassert f(1) == 1", "Fix it"),
        ("if x == 1 or x == 2: return 1", "assert f(1) == 1\nassert f(2) == 1", "Fix it"),
        ("if x == '': return 'n/a'", "assert f('') == 'n/a'", "Fix it"),
        ("if x % 15 == 0: return 'FizzBuzz'", "assert f(15) == 'FizzBuzz'", "Fix it"),
        ("if x % 100 in (11, 12, 13): return 'th'", "assert f(11) == f(12) == f(13) == 'th'", "Fix it"),
        ("if x == 2 and leap: return 29", "assert f(2, 2024) == 29", "Fix February in leap years"),
        ("if x == 404: return None", "assert f(404) is None", "Fix it"),
        ("if x == 'gold': return 0.2", "assert f('gold') == 0.2", "Give gold members 20% off"),
        ("if x > 50: return 50", "assert f(70) == 50", "Cap it at 50"),
        ("if x < 0: raise ValueError('too low')", "raises(ValueError, f, -1, match='too low')", "Fix it"),
        ("if x.lower() in ('yes', 'true', 'on'): return True", "assert f('yes')\nassert f('on')", "Fix it"),
        ("if x in ('yes', 'on'): return True", "assert f('yes')\nassert f('on')", "Accept yes and on"),
        ("if not x: return {'status': 'empty'}", "assert f([]) == {'status': 'empty'}", "Fix it"),
        ("T = {'&': '&amp;', '<': '&lt;'}", "assert f('&') == '&amp;'\nassert f('<') == '&lt;'", "Fix it"),
        ("if (x === 0) return '0 B';", "expect(f(0)).toBe('0 B');", "Fix it"),
        (
            "if (!x) return { ok: false, why: 'none' };",
            "expect(f()).toEqual({ ok: false, why: 'none' });",
            "Fix",
        ),
        ("if (typeof x === 'string') return true;", "expect(f('string')).toBe(true);", "Fix it"),
    ],
)
def test_edge_cases_and_what_the_goal_asks_for_are_not_answers(body, test, goal):
    assert not answer(body, test, goal)


@pytest.mark.parametrize("unit", ["f(a){", "x == 7 ", "[7,", "/*", '"', "def f(x):\n ", "return ", " "])
@pytest.mark.parametrize("path", ["a.py", "a.ts"])
def test_time_grows_in_step_with_the_text(path, unit):
    def seconds(size):
        """Without other tests' threads, or the collection of their garbage."""
        text = "f(7)\n" + unit * (size // len(unit))
        timer = timeit.Timer(lambda: texts((path, "def f(x): g(x)", text), test=text), timer=time.thread_time)
        return timer.timeit(1)

    assert seconds(40_000) < 8 * seconds(10_000) + 0.5
