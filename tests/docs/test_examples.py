"""The manual's examples, run as a reader would run them.

`<!-- tested -->` above an `sh` or `python` block runs it, and `<!-- tested as PATH -->` saves a block
for a later one to use. `<!-- tested, and exits with 1 -->` expects that status. `<!-- printed -->` marks
lines that the last block must have printed, but for times and commits.
A page's blocks run in order, in one empty folder, as a tenant of their own.
"""

import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from tests.docs.pages import PAGES, name, tokens

pytestmark = pytest.mark.long
MARK = re.compile(
    r"<!-- (tested( as (?P<path>\S+)|, and exits with (?P<status>\d))?|(?P<printed>printed)) -->"
)
VARYING = re.compile(r"\b[0-9a-f]{12,}\b|\b[\d.]+ s\b")
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
READER_S_DATABASE = "postgresql+psycopg://app@localhost/app"


def examples(page):
    return [
        (mark, block)
        for above, block in pairwise(tokens(page))
        if above.type == "html_block" and (mark := MARK.match(above.content))
    ]


def test_readme_has_an_example_that_is_run():
    assert examples(PAGES[0])


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_examples_run(page, stack, tenant, postgres, tmp_path):
    env = stack.client_env(tenant.api_key) | {
        "FANBOARD_HOME": str(tmp_path / "home"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    output = ""
    for mark, block in examples(page):
        code = block.content
        if mark["printed"]:
            assert VARYING.sub("", code) in VARYING.sub("", output)
            continue
        if path := mark["path"]:
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(code)
            continue
        if READER_S_DATABASE in code:
            ours = re.sub(r"^[^:]+", "postgresql+psycopg", postgres.new_database())
            code = code.replace(READER_S_DATABASE, ours)
        command = [*INTERPRETERS[block.info], code]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        output = done.stdout + done.stderr
        assert done.returncode == int(mark["status"] or 0), f"{name(page)}:{block.map[0] + 1}\n{output}"
