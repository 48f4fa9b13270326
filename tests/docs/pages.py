"""The README and the manual, parsed as a Markdown viewer parses them."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "docs" / "reference"
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", *MANUAL, *sorted(ROOT.glob("examples/**/*.md"))]


def name(page):
    return page.relative_to(ROOT).as_posix()


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())
