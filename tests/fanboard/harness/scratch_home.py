"""Running `fanboard setup` where it can reach nobody's real settings."""

from click.testing import CliRunner

from fanboard.cli import main


def set_up(home, *arguments, **variables):
    unset = dict.fromkeys(["CLAUDE_CONFIG_DIR", "CODEX_HOME"])
    env = unset | {"HOME": str(home), "FANBOARD_HOME": str(home / "it's state")} | variables
    return CliRunner().invoke(main, ["setup", *arguments], env=env, catch_exceptions=False)
