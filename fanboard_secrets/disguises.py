"""Unicode that shows a person one text and a model another."""

import functools
import re
import unicodedata

_BLANK_LETTERS = "\u115f\u1160\u2800"
_ZERO_WIDTH = re.compile("[\u200b-\u200d\u2060\ufeff]")
_LOOKALIKES = str.maketrans(
    "аеорсухіјѕԁԛԝАВЕКМНОРСТХІЈЅ" + "οινρΑΒΕΖΗΙΚΜΝΟΡΤΥΧ" + "ıɡ’‘“”‐–",
    "aeopcyxijsdqwABEKMHOPCTXIJS" + "oivpABEZHIKMNOPTYX" + "ig''\"\"--",
)

# The flags of England, Scotland and Wales are the only emoji that are spelt with tag characters.
_FLAGS = re.compile(
    "|".join(
        "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
        for region in ("gbeng", "gbsct", "gbwls")
    )
)
_HIDDEN = re.compile(
    "[\u202d\u202e]"  # Direction overrides. Marks, embeddings and isolates have honest uses.
    "|[\U000e0000-\U000e007f]"  # Tags: an invisible copy of ASCII.
    "|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{4}"  # Runs that are long enough to carry data.
    "|[\u200b-\u200d\u2060-\u2064\ufeff]{8}"
)
# A terminal's colours and cursor moves, its choice of character set, and the links that compilers print.
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B|\]8;[^\x07\x1b\n]*(?:\x07|\x1b\\))")


def without_colours(text: str) -> str:
    return _TERMINAL_CODES.sub("", text)


def hides_text(text: str) -> bool:
    return not text.isascii() and _HIDDEN.search(_FLAGS.sub("", text)) is not None


def readings(text: str) -> set[str]:
    """The text without what is invisible, and with wide, accented and lookalike letters as plain ASCII.

    A zero-width space may split a word or stand between two, so it is read both ways. So is a colour code,
    which may split a word or hold one.
    """
    return {reading for variant in {text, without_colours(text)} for reading in _in_ascii(variant)}


def _in_ascii(text: str) -> set[str]:
    if text.isascii():
        return {text}
    return {"".join(map(_unmask, variant)) for variant in {text, _ZERO_WIDTH.sub(" ", text)}}


@functools.lru_cache(maxsize=8192)
def _unmask(character: str) -> str:
    # One character at a time, since normalising a long run of accents takes quadratic time.
    return "".join(
        part.translate(_LOOKALIKES)
        for part in unicodedata.normalize("NFKD", character)
        if unicodedata.category(part) not in ("Cf", "Cs", "Mn") and part not in _BLANK_LETTERS
    )
