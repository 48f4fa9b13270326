"""What a search matches, and the grams that let an index find it.

A text that contains a query has every gram of that query, so the index never loses a match. It may offer
too much, and each candidate is then checked for the query itself. Stored grams were made by these rules:
changing a rule takes a migration that makes them again.
"""

import re
from collections.abc import Iterable
from zlib import crc32

from fanboard_domain.ledger.canonical import canonical_json
from fanboard_domain.ledger.records import ArtifactInput

# Grams are hashed into keys. Trigrams get enough to make collisions rare. Junctions are nearly all different,
# and each distinct key costs a write to the index, so they share a few, and a query has several to intersect.
_TRIGRAM_KEYS = 2**20
_JUNCTION_KEYS = 2**12
# More would cost more to intersect than the candidates that they rule out.
_MAX_QUERY_GRAMS = 12
# Three characters on each side of a space or an ASCII mark. A phrase of everyday words has only everyday
# trigrams, and it is the way the words meet that is rare.
_JUNCTION = re.compile(r"(?=(...[\x00-/:-@\[-`{-\x7f]...))", re.DOTALL)


def searched_text(artifact: ArtifactInput) -> str:
    return f"{canonical_json(artifact.metadata)}\n{artifact.text or ''}"


def fold(text: str) -> str:
    """Unicode's simple case folding, one character for one: É matches é, and ß does not match ss."""
    folded = text.casefold()
    if len(folded) == len(text):
        return folded
    return text.translate({ord(character): _fold_one(character) for character in set(text)})


def text_grams(folded: str, salt: int) -> set[int]:
    """`salt` keeps what is common for one tenant from slowing another's search."""
    return _keys(set(_trigrams(folded)), _JUNCTION.findall(folded), salt)


def query_grams(folded: str, salt: int) -> set[int]:
    """Empty for a query of under three characters, which no index helps."""
    return _keys(_spread(_trigrams(folded)), _spread(_JUNCTION.findall(folded)), salt)


def _fold_one(character: str) -> str:
    return next(form for form in (character.casefold(), character.lower(), character) if len(form) == 1)


def _trigrams(text: str) -> list[str]:
    return [text[start : start + 3] for start in range(len(text) - 2)]


def _spread(grams: list[str]) -> list[str]:
    return grams[:: len(grams) // _MAX_QUERY_GRAMS + 1]


def _keys(trigrams: Iterable[str], junctions: Iterable[str], salt: int) -> set[int]:
    keys = {crc32(gram.encode(), salt) % _TRIGRAM_KEYS for gram in trigrams}
    return keys | {_TRIGRAM_KEYS + crc32(gram.encode(), salt) % _JUNCTION_KEYS for gram in junctions}
