"""Printing what agents wrote, without letting it drive the terminal."""

import json
import re
from typing import Any

import click

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")


def plain(text: str) -> str:
    """Spell out control characters, escape included. Tabs and line feeds stay."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(text: str = "") -> None:
    click.echo(plain(text))


def warn(text: str) -> None:
    click.echo(plain(f"Warning: {text}"), err=True)


def show(value: Any, text: str, as_json: bool) -> None:
    if as_json:
        say_json(value)
    else:
        say(text)


def say_json(value: Any) -> None:
    """One line of ASCII, which is safe for a terminal and for line-by-line readers."""
    from pydantic_core import to_jsonable_python  # Slow to load, and text needs none of it.

    click.echo(json.dumps(to_jsonable_python(value)))
