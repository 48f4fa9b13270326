"""The terms by which a text is found: stems of words, and whole identifiers and paths beside their words.

`Billing/tax.py:40 calls roundHalfUp` has `billing/tax.py`, `tax.py`, `billing/`, `round_half_up`, `bill`,
`tax`, `40`, `call`, `round` and `half`. Terms are stored, so a change here makes older notes harder to find.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise

import snowballstemmer

_MAX_TERM_CHARS = 100
_MAX_PATH_DEPTH = 8
# Scripts that are written without spaces, or with endings joined on: Thai, Lao, Burmese, Khmer, Japanese,
# Chinese and Korean. Their terms are pairs of characters.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_HAN = re.compile("[\u3400-\u9fff]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_JOINTS = re.compile(r"[._/-]+")
_FILE = re.compile(r".*\w\.[a-z]\w{0,9}")
_STEMMERS = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "LATIN": "english"}
_STOP_WORDS = frozenset(
    """a about after again all also an and any are as at be because been before being both but by can could
    did do does each for from had has have how i if in into is it its just may more most must no nor not of on
    only or our out over s same should so some such t than that the their them then there these they this
    those to too up us very was we were what when where which while who why will with would you your
    outcome evidence risk py js ts""".split()  # noqa: SIM905
)


@lru_cache(4096)
def terms_of(text: str) -> frozenset[str]:
    unaccented = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    plain = unicodedata.normalize("NFC", unaccented).replace("\\", "/")
    found = [term for run in _UNSPACED.findall(plain) for term in _unspaced(run)]
    for token in _token().findall(_UNSPACED.sub(" ", plain)):
        found += _of_token(token.strip("._-"))
    return frozenset(term for term in found if 0 < len(term) <= _MAX_TERM_CHARS)


def is_anchor(term: str) -> bool:
    """A path or an identifier, which names one thing far more surely than a word does."""
    return bool(_JOINTS.search(term)) or (any(map(str.isdigit, term)) and not term.isdigit())


def is_file(term: str) -> bool:
    return bool(_FILE.fullmatch(term))


def path_term(path: str) -> str:
    """The longest term of a path, as git gives it."""
    return max(terms_of(path), key=len, default="")


@cache
def _token() -> re.Pattern[str]:
    """Python's `\\w` leaves out the marks that are most of the vowels of India's scripts."""
    marks = (chr(code) for code in range(0x900, 0xE00) if unicodedata.category(chr(code))[0] == "M")
    return re.compile(rf"[\w{''.join(marks)}./-]+")


def _unspaced(run: str) -> list[str]:
    return [a + b for a, b in pairwise(run)] + (_HAN.findall(run) if len(run) > 1 else [run])


def _of_token(token: str) -> Iterator[str]:
    folded = token.casefold()
    if "/" in token:
        names = [name for name in folded.split("/") if name.strip(".")][-_MAX_PATH_DEPTH:]
        if names and not is_file(names[-1]):
            yield f"{names[-1]}/"
        yield from ("/".join(names[start:]) for start in range(len(names) - 1))
        yield from (f"{name}/" for name in names[:-1])
    for name in token.split("/"):
        if "." in name.strip(".") or "-" in name:
            yield name.casefold()
        for identifier in re.split("[.-]", name):
            words = [word.casefold() for word in _JOINTS.split(_HUMP.sub("_", identifier)) if word]
            if len(words) > 1:
                yield "_".join(words)
                yield "".join(words)
            yield from (_stem(word) for word in words if word not in _STOP_WORDS)


@lru_cache(20_000)
def _stem(word: str) -> str:
    """A stemmer keeps state while it works, so each call has its own."""
    language = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0])
    return str(snowballstemmer.stemmer(language).stemWord(word)) if language and word.isalpha() else word
