"""What a fan-out learns from its failed checks: a FAIL for each cause, and a FACT with what mended it."""

import re
from typing import Annotated

from pydantic import Field

from fanboard_domain.arguments import Arguments, Prose, Text
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.board.notes import EventRef, NoteType
from fanboard_domain.models import BaseModel

# A cause is common once so many tasks have met it.
COMMON = 2
# It holds the evidence for a lesson. Like all that start with `task.`, no agent writes it.
LESSON_EVENT = "task.lesson"

_NAME_CHARS = 40
_COMMAND_CHARS = 150
# A note ends with a whole word, unless that would leave more of its room unused than this.
_UNUSED_CHARS = 40
# A comma before a digit may be part of a number.
_WHOLE_ITEMS = re.compile(r".*,(?=\D)")
_BEFORE_THE_FIX = "\nThese lines were then changed:\n"
_AFTER_THE_FIX = "\nAfter that change, "
# Long absolute paths and memory addresses differ in each attempt, and would use up a note's room.
_OF_ONE_RUN = re.compile(r"(?<![\w.:/])(?:/[\w.@-]+){3,}(?=/)|\b0x[0-9a-f]{9,}")

CauseId = Annotated[str, Field(pattern=r"^[0-9a-f]{8}$")]


class DrawLessons(Arguments):
    failure: Prose | None = Field(
        default=None, description="The reason that the attempt will fail with. Without it, it has landed."
    )


class NoteToShare(BaseModel):
    cause: str
    type: NoteType
    content: str
    ref: EventRef


class NotesToShare(BaseModel):
    notes: list[NoteToShare]


class AskLessons(Arguments):
    causes: Annotated[Text, Field(max_length=200)] = Field(
        default="", description="Ids of those that the check showed before the agent, with commas between."
    )


class Lesson(BaseModel):
    cause: str
    tasks: int = Field(description="How many have met the cause.")
    note: str
    fix: str | None = Field(description="The lines whose change mended it, as in a diff.")


class Example(BaseModel):
    task: str
    commit: str
    diff: str


class Lessons(BaseModel):
    lessons: list[Lesson] = Field(description="Those for its own causes, and then the commonest.")
    example: Example | None = Field(description="For a first attempt: what the most similar task landed.")


class GivenLesson(BaseModel):
    cause: str
    text: str = Field(description="From its note, for as long as that is kept.")
    has_fix: bool
    given: int = Field(description="The attempts whose prompts had it, and that have ended.")
    done: int = Field(description="Those of them that were done.")
    met_again: int = Field(description="Those of them that failed for this cause all the same.")


def fail_note(task: str, line: str) -> str:
    return _fitted(f"Checked task {_short(task)}, and it failed with: {_OF_ONE_RUN.sub('…', line)}")


def fail_evidence(task: str, failure: str, line: str) -> str:
    """It has `line` even if that is in the middle of a long output."""
    kept = excerpt(failure)
    shown = kept if line in kept else f"{line}\n{kept}"
    return f"Checked task {_short(task)}, and it failed.\n{_cut_quote(fail_note(task, line))}{shown}"


def fix_note(task: str, line: str) -> str:
    quoted = _OF_ONE_RUN.sub("…", line)
    return _fitted(f"Task {_short(task)} passed after a change. Before it, it failed with: {quoted}")


def fix_evidence(task: str, failure: str, line: str, fix: str, commit: str) -> str:
    task, command = _short(task), failure.splitlines()[1][:_COMMAND_CHARS]
    before = f"Before the change, task {task} failed.\n{command}\n{_cut_quote(fix_note(task, line))}{line}"
    return f"{before}{_BEFORE_THE_FIX}{fix}{_AFTER_THE_FIX}task {task} passed, and landed as {commit[:12]}."


def fix_in(evidence: str) -> str | None:
    """No line of a fix starts with a letter, so none can pass for the words around it."""
    return evidence.partition(_BEFORE_THE_FIX)[2].partition(_AFTER_THE_FIX)[0] or None


def line_in(note: str) -> str:
    return note.partition(" it failed with: ")[2]


def _short(task: str) -> str:
    """A note and its evidence must name the task alike. A long name is often a path, so its end is kept."""
    return task if len(task) <= _NAME_CHARS else f"…{task[1 - _NAME_CHARS :]}"


def _fitted(note: str) -> str:
    tidy = " ".join("".join(each if each.isprintable() else " " for each in note).split())
    room = NoteType.FAIL.max_chars
    if len(tidy) <= room:
        return tidy
    words = tidy[: room + 1].rpartition(" ")[0]
    # A list with no spaces ends with a whole item, since the gate may take half a word for another word.
    items = _WHOLE_ITEMS.match(tidy[:room])
    whole = [words, f"{items[0]}…" if items else ""]
    return next((each for each in whole if room - len(each) <= _UNUSED_CHARS), f"{tidy[: room - 1]}…")


def _cut_quote(note: str) -> str:
    """A line for the evidence of a note that ends inside a word. The gate looks only for whole names."""
    return f"{line_in(note)}\n" if len(note) == NoteType.FAIL.max_chars and note.endswith("…") else ""
