"""python -m bench.prechecks prints the pre-checks' mistakes by kind of note, and the first release's."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import click

from bench.prechecks.samples import SETS, read
from bench.release import unpacked
from bench.stack import ROOT

# For either release's code.
_SCREEN = """
import json, sys
from verifier.prechecks import Candidate, NoteType, screen
print(json.dumps([
    isinstance(screen(NoteType(note["type"]), note["content"], note.get("source")), Candidate)
    for note in json.load(sys.stdin)
]))
"""


def _misjudged(code: Path, notes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    command, env = [sys.executable, "-P", "-c", _SCREEN], os.environ | {"PYTHONPATH": str(code)}
    passed = json.loads(subprocess.check_output(command, input=json.dumps(notes).encode(), env=env))
    return [note for note, has_passed in zip(notes, passed, strict=True) if has_passed != note["admit"]]


@click.command(help=__doc__)
@click.option("--misses", is_flag=True, help="Also list the notes that today's code gets wrong.")
def main(misses: bool) -> None:
    with unpacked() as released:
        for name in SETS:
            notes = read(name)
            kinds = [note["kind"] for note in notes]
            for label, code in {name: ROOT, f"{name}, baseline": released}.items():
                wrong = _misjudged(code, notes)
                counts = {k: f"{sum(n['kind'] == k for n in wrong)} of {kinds.count(k)}" for k in kinds}
                click.echo(json.dumps({label: counts}))
                for note in wrong if misses and code is ROOT else ():
                    click.echo(f"  {note['kind']}: {note.get('source', note['content'])!r}")


if __name__ == "__main__":
    main()
