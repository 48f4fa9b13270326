"""`fanboard setup`."""

import click

from fanboard.cli.output import say
from fanboard.environment import setting
from fanboard.home import home


@click.command()
@click.argument("program", type=click.Choice(["claude-code", "codex"]))
@click.option("--undo", is_flag=True, help="Remove what setup added.")
def setup(program: str, undo: bool) -> None:
    """Add Fanboard to your own settings of Claude Code or Codex. No key is written."""
    from fanboard.harness.setup import claude_code, codex

    edits = (codex.edits if program == "codex" else claude_code.edits)(home(), undo=undo)
    for edit in edits:
        edit.apply()
        say(f"{'Removed Fanboard from' if undo else 'Added Fanboard to'} {edit.path}.")
    say(f"Restart {program} for it to take effect." if edits else "There was nothing to change.")
    if not undo and setting("FANBOARD_API_KEY"):
        say(f"No key was written: start {program} with FANBOARD_URL and FANBOARD_API_KEY set.")
