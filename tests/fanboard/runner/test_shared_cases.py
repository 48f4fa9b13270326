"""The jobs in `../shared/jobs`, each a script that runs `fanboard` as a user would."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.running import environment

pytestmark = pytest.mark.long


@pytest.mark.timeout(900)
def test_every_case_comes_out_right(shared, stack, tmp_path, sandbox):
    cases = [case for case in shared("jobs").glob("*.sh") if case.name != "lib.sh"]

    def complaint(case):
        (folder := tmp_path / case.stem).mkdir()
        variables = environment(url=stack.url, api_key=stack.new_tenant().api_key, home=tmp_path / "home")
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(["bash", case], cwd=folder, env=variables, capture_output=True, text=True)
        return done.returncode and f"{case.name}: {done.stderr}"

    # One gives `fanboard run` eight seconds to start, so it has no other beside it.
    hurried = [case for case in cases if re.search(r"^timeout \d fanboard", case.read_text(), re.MULTILINE)]
    complaints = [complaint(case) for case in hurried]
    with ThreadPoolExecutor(3) as pool:
        complaints += pool.map(complaint, [case for case in cases if case not in hurried])

    assert len(cases) >= 44
    assert [said for said in complaints if said] == []
