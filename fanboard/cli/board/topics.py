"""`fanboard topic`."""

import re
from typing import TYPE_CHECKING

import click

from fanboard.cli.acting import open_client
from fanboard.cli.output import json_option, say, show

if TYPE_CHECKING:
    from fanboard_domain.board.topics import RememberedNote

topic_option = click.option(
    "--topic", metavar="NAME", help="Share FACTs and FAILs with earlier and later runs of this topic."
)

_SECTIONS = {"FAIL": "Dead ends", "FACT": "Facts"}
_MARKUP = re.compile(r"[\\`*_\[\]<>&#~|]")


@click.group()
def topic() -> None:
    """List, search, export and forget what runs remember."""


@topic.command("list")
@json_option
def list_(as_json: bool) -> None:
    """The tenant's topics that have notes."""
    with open_client() as client:
        found = client.topics()
    lines = [
        f"{each.name}: {each.facts} FACT, {each.fails} FAIL, from {each.runs} run{'s' * (each.runs != 1)}, "
        f"last on {each.last_note_at:%Y-%m-%d}"
        for each in found
    ]
    show(found, "\n".join(lines) or "No topics. Give --topic to `run`, `mission` or `research`.", as_json)


@topic.command()
@click.argument("name")
@click.argument("words", nargs=-1, required=True)
@json_option
def search(name: str, words: tuple[str, ...], as_json: bool) -> None:
    """Print the notes that best match WORDS, which may be names and paths too."""
    with open_client() as client:
        found = client.topic_notes(name, query=" ".join(words))
    show(found, "\n".join(note.line for note in found) or "No notes match.", as_json)


@topic.command()
@click.argument("name")
@json_option
def export(name: str, as_json: bool) -> None:
    """Print every note of a topic, with its evidence, as Markdown."""
    with open_client() as client:
        notes = client.topic_notes(name)
    blocks = [f"# {_as_text(name)}"]
    for note_type, heading in _SECTIONS.items():
        if items := [_item(note) for note in notes if note.type == note_type]:
            blocks += [f"## {heading}", *items]
    show(notes, "\n\n".join(blocks), as_json)


@topic.command()
@click.argument("name")
@click.argument("note", required=False)
@click.option("--yes", is_flag=True, help="Do not ask before forgetting a whole topic.")
def forget(name: str, note: str | None, yes: bool) -> None:
    """Forget one NOTE, such as n42, or the whole topic. This cannot be undone."""
    if note is None and not yes:
        click.confirm(f"Forget every note of topic {name!r}?", abort=True)
    with open_client() as client:
        count = client.forget_topic(name, note_id=note)
    say(f"Forgot {count} note{'s' * (count != 1)}.")


def _item(note: "RememberedNote") -> str:
    """Evidence is an indented block, which nothing in it can close."""
    about = [f"n{note.id}", f"{note.created_at:%Y-%m-%d}", f"{note.writer_label} in {note.origin}"]
    if note.grounded:
        about.append("grounded")
    if note.older_than:
        about.append(f"older than commit {note.older_than[:7]}")
    lines = [f"- **{about[0]}** {_as_text(note.content)} ({_as_text(', '.join(about[1:]))})"]
    if note.evidence:
        lines += ["", *(f"      {line}" for line in note.evidence.splitlines())]
    return "\n".join(lines)


def _as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
