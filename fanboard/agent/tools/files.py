"""File tools, confined to the working folder."""

from itertools import islice
from pathlib import PurePath
from typing import Any

from pydantic import Field

from fanboard.agent.tools.tool import MAX_OUTPUT_CHARS, FileContext, LocalTool
from fanboard.concurrency import detached
from fanboard_domain.arguments import Arguments, Prose, Text
from fanboard_domain.errors import Forbidden, Invalid

MAX_FILE_BYTES = 10 * 2**20
_MAX_LISTED = 300
_SEARCH_SECONDS = 30
_SKIPPED = (".git", ".venv", "node_modules", "__pycache__")


class ReadFile(Arguments):
    path: Prose
    first_line: int = Field(default=1, ge=1)


class WriteFile(Arguments):
    path: Prose
    content: Text


class EditFile(Arguments):
    path: Prose
    old: Text = Field(min_length=1, description="Text that occurs exactly once in the file.")
    new: Text


class ListFiles(Arguments):
    pattern: Prose = Field(default="**/*", description="A glob, such as src/**/*.py.")


class SearchFiles(Arguments):
    pattern: Prose = Field(description="A POSIX extended regular expression.")
    path: Prose = "."


async def read_file(agent: FileContext, asked: ReadFile) -> str:
    path = agent.resources.folder.find(asked.path)
    lines = (await agent.resources.shell.read(path, MAX_FILE_BYTES)).splitlines()
    shown, room = list[str](), MAX_OUTPUT_CHARS
    for number, raw in enumerate(lines[asked.first_line - 1 :], asked.first_line):
        line = raw.decode("utf-8-sig", errors="replace")
        if shown and len(line) > room:
            shown.append(f"[The file has {len(lines)} lines. Go on with first_line={number}.]")
            break
        shown.append(line if len(line) <= room else f"{line[:room]} [The rest of this line is left out.]")
        room -= len(line) + 1
    return "\n".join(shown) or f"[The file has {len(lines)} lines.]"


async def write_file(agent: FileContext, asked: WriteFile) -> str:
    await agent.resources.shell.write(agent.resources.folder.find(asked.path), asked.content.encode())
    return f"Wrote {asked.path}."


async def edit_file(agent: FileContext, asked: EditFile) -> str:
    """On bytes, so that the rest of the file stays just as it was."""
    path, shell = agent.resources.folder.find(asked.path), agent.resources.shell
    content, old, new = await shell.read(path, MAX_FILE_BYTES), asked.old.encode(), asked.new.encode()
    if content.count(b"\r\n") * 2 > content.count(b"\n"):  # read_file showed these as plain line feeds.
        old, new = (text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for text in (old, new))
    if (count := content.count(old)) != 1:
        raise Invalid(
            f"`old` occurs {count} times in {asked.path}, and must occur once. Read the file again."
        )
    await shell.write(path, content.replace(old, new))
    return f"Edited {asked.path}."


async def list_files(agent: FileContext, asked: ListFiles) -> str:
    folder, pattern = agent.resources.folder, PurePath(asked.pattern)
    if pattern.is_relative_to(folder.root):
        pattern = pattern.relative_to(folder.root)
    if pattern.is_absolute() or ".." in pattern.parts:
        raise Forbidden(f"{asked.pattern} leads outside the working folder, {folder.root}.")
    if not pattern.parts or pattern.name == "**" or (folder.real / pattern).is_dir():
        pattern /= "*"
    skipped = set(_SKIPPED) - set(pattern.parts)

    def matching() -> list[str]:
        found = (
            str(name) + "/" * path.is_dir()
            for path in folder.real.glob(str(pattern))
            if skipped.isdisjoint((name := path.relative_to(folder.real)).parts) and folder.holds(path)
        )
        return sorted(islice(found, _MAX_LISTED + 1))

    try:
        names = await detached(matching)
    except ValueError as error:
        raise Invalid(str(error)) from None
    if len(names) > _MAX_LISTED:
        names[-1] = "[There are more. Narrow the pattern.]"
    return "\n".join(names) or "Nothing matches."


async def search_files(agent: FileContext, asked: SearchFiles) -> str:
    """grep follows no link on its way down, and unlike `re` can be stopped."""
    folder = agent.resources.folder
    start = f"./{folder.find(asked.path).relative_to(folder.root)}".removesuffix("/.")
    skipping = [f"--exclude-dir={name}" for name in _SKIPPED]
    grep = ["grep", "-rnHIE", "--devices=skip", *skipping, "-e", asked.pattern, start]
    ran = await agent.resources.shell.run(grep, _SEARCH_SECONDS)
    if ran.status is None:
        return f"{ran.output}\n[Stopped after {_SEARCH_SECONDS} s. Narrow the path.]"
    return ran.output or "Nothing matches."


TOOLS: list[LocalTool[FileContext, Any]] = [
    LocalTool("read_file", ReadFile, read_file, "Read a text file in the working folder."),
    LocalTool("write_file", WriteFile, write_file, "Make a file, or replace all of one.", repeatable=False),
    LocalTool("edit_file", EditFile, edit_file, "Replace one piece of text in a file.", repeatable=False),
    LocalTool("list_files", ListFiles, list_files, "List the files whose paths match a pattern."),
    LocalTool("search_files", SearchFiles, search_files, "Find the lines of files that match a pattern."),
]
READING_TOOLS = [tool for tool in TOOLS if tool.repeatable]
