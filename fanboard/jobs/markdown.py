"""Text that stays text in Markdown."""

import re

from fanboard.jobs.task_lines import one_line


def fenced(text: str) -> list[str]:
    fence = _backticks(text, 3)
    return [f"{fence}text", text, fence]


def code(text: str) -> str:
    ticks = _backticks(text, 1)
    return f"{ticks} {one_line(text, 80)} {ticks}"


def _backticks(text: str, at_least: int) -> str:
    """More than any run in the text, which therefore cannot close them."""
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
