import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import MANUAL, PAGES, name, tokens


def targets(page):
    """The file and the anchor of each relative link and image."""
    for block in tokens(page):
        for token in block.children or []:
            if address := token.attrGet("href") or token.attrGet("src"):
                url = urlsplit(address)
                if not url.scheme:
                    yield (page.parent / unquote(url.path)).resolve() if url.path else page, url.fragment


def anchors(page):
    headings = (text.content for start, text in pairwise(tokens(page)) if start.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_relative_links_and_images_resolve(page):
    broken = [
        (str(path), anchor)
        for path, anchor in targets(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_every_page_of_the_manual_is_linked_from_the_readme():
    linked = {path for path, _ in targets(PAGES[0])}
    assert [name(page) for page in MANUAL if page not in linked] == []
