"""`job.toml`: a whole job, with the names of `fanboard run`'s flags as its keys."""

import difflib
import tomllib
from pathlib import Path
from typing import Any
from uuid import UUID

import click

from fanboard_domain.errors import Invalid

_MOST_BYTES = 2**20
# They say what to do this once.
_ONLY_FLAGS = ("resume", "dry_run", "new_checks", "as_json", "help")


def is_job_file(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".toml"


class _Group(click.ParamType[UUID]):
    """A fan-out's id, or the job file that it was run from."""

    name = "group"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> UUID:
        if not is_job_file(Path(str(value))):
            return click.UUID.convert(value, param, ctx)
        from fanboard.jobs.saved import job_of_file

        return job_of_file(Path(value)) or self.fail(
            f"No job has been run from {value} in this folder.", param, ctx
        )


GROUP = _Group()


def read_job_file(path: Path, command: click.Command) -> dict[str, Any]:
    """Defaults for the command's parameters, with `tasks` and `command` besides."""
    options = {each.name: each for each in command.params if isinstance(each, click.Option) and each.name}
    names = {flag.lstrip("-"): name for name, each in options.items() for flag in each.opts}
    names = {key: name for key, name in names.items() if name not in _ONLY_FLAGS}
    found: dict[str, Any] = {}
    for written, value in _table(path).items():
        key = written.replace("_", "-")
        if key == "tasks":
            found[key] = path.parent / _of_kind(path, key, value, str, "the name of a file")
        elif key == "command":
            words = _of_kind(path, key, value, list, 'a list of words, such as ["sh", "agent.sh"]')
            found[key] = [_of_kind(path, key, word, str, "a list of texts") for word in words]
        elif key not in names:
            close = difflib.get_close_matches(key.lower(), [*names, "tasks", "command"], n=1)
            raise Invalid(
                f"{path} has the key {written[:60]!r}, which is no flag of a job."
                + (f" Did you mean {close[0]!r}?" if close else "")
            )
        elif (option := options[names[key]]).is_flag:
            found[names[key]] = _of_kind(path, key, value, bool, "true or false")
        elif option.multiple:
            found[names[key]] = [
                _spelt(path, key, each) for each in (value if isinstance(value, list) else [value])
            ]
        else:
            found[names[key]] = _spelt(path, key, value)
    return found


def _table(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise Invalid(f"{path} is larger than 1 MiB. Keep the tasks in a file of their own.")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise Invalid(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{path} is not TOML in UTF-8: {error}") from None


def _spelt(path: Path, key: str, value: object) -> str:
    """As it would be typed after its flag."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise Invalid(f"{path}: {key} must be a text in quotes, or a number.")
    return str(value)


def _of_kind(path: Path, key: str, value: Any, kind: type, described: str) -> Any:
    if not isinstance(value, kind):
        raise Invalid(f"{path}: {key} must be {described}.")
    return value
