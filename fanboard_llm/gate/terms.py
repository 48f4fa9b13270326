"""The words, names and numbers of a text, in forms that can be compared, and the claims of a note."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.results import result_fields

_TERM = re.compile(
    r"(?P<number>(?<![\w])[0-9]+(?:[.,][0-9]+)*(?![0-9]*(?:_|[a-fx]+[0-9])))"
    r"|(?P<word>(?:(?<!\S)--?(?![0-9]))?[A-Za-z0-9_]+"
    r"(?:(?:[./]|::)[A-Za-z_][A-Za-z0-9_]*|(?<=[0-9])\.[0-9]+)*)(?:['’][a-z]{1,2}\b)?"
)
_NAME = re.compile(r"^--|[_./:0-9]|[a-z][A-Z]\w")
_NEXT_CLAIM = re.compile(r"[,;.] | \| | (?:and|but|while|whereas|because|so|then) ")
_COUNT_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
COUNTS = {word: str(count) for count, word in enumerate(_COUNT_WORDS.split())} | {"both": "2", "twice": "2"}
_SMALL_WORDS = frozenset(
    re.findall(
        r"\S+",
        """a an the is are was were be been being has have had do does did it its this that these those there
        of in on at to for from by with without as and or but so if then than not no nor i we you our my they
        them their s t can could will would don doesn didn isn aren wasn won couldn now still only just also
        all any each every when while which what where into out up over under after before per about
        because since due too yet again here ran run runs running tried says shows gives gave reports
        evidence outcome returns gets got w/o e.g i.e""",
    )
)


@dataclass(frozen=True)
class Term:
    start: int
    end: int
    text: str
    is_number: bool

    @cached_property
    def is_name(self) -> bool:
        return not self.is_number and self.text not in _SMALL_WORDS and bool(_NAME.search(self.text))

    @cached_property
    def keys(self) -> frozenset[str]:
        """Two terms that share a key are the same. A small word has none."""
        if self.is_number:
            return frozenset({plain_number(self.text)})
        if self.is_name:
            return frozenset({self.text.lower(), *re.split(r"/|::", self.text.lower())} - {""})
        return frozenset(() if self.text.lower() in _SMALL_WORDS else {stem(self.text)})


def terms_of(text: str) -> list[Term]:
    return [
        Term(*found.span(), word, bool(found["number"]) or word.lower() in COUNTS)
        for found in _TERM.finditer(text)
        if (word := found["number"] or found["word"])
    ]


def keys_at(span: tuple[int, int], terms: Sequence[Term]) -> frozenset[str]:
    return frozenset(
        key for term in terms if term.start < span[1] and span[0] < term.end for key in term.keys
    )


def claimed(kind: NoteType, content: str) -> tuple[str, int]:
    """The note less a RESULT's risk, which no source need show, and where a RESULT's evidence starts."""
    if kind is not NoteType.RESULT:
        return content, 0
    outcome, evidence, _ = result_fields(content)
    evidence_at = len(f"outcome={outcome} | evidence=")
    return content[: evidence_at + len(evidence)], evidence_at


def claims_of(text: str) -> list[range]:
    """Its clauses. Together they hold every character."""
    cuts = [0, *(found.end() for found in _NEXT_CLAIM.finditer(text)), len(text)]
    return [range(start, end) for start, end in pairwise(cuts)]


def stem(word: str) -> str:
    word = re.sub(r"(?<=\w{3})(?:ures?|ing|ed|(?<!s)s|ies|y)$", "", word.lower())
    return re.sub(r"(?<=\w{3})e$|(?<=(\w))\1$", "", word)[:6]


def plain_number(spelling: str) -> str:
    if re.fullmatch(r"\d{1,3}(?:\.\d{3})+,\d{1,2}", spelling):  # As much of Europe writes it.
        spelling = spelling.replace(".", "")
    plain = re.sub(r",(?=\d{3}\b)", "", COUNTS.get(spelling.lower(), spelling)).replace(",", ".")
    return re.sub(r"^0+(?=\d)", "", re.sub(r"^(\d+)(?:\.0+|(\.\d*?)0+)$", r"\1\2", plain))


def labels_of(text: str, terms: Sequence[Term], index: int) -> set[str]:
    """The words that touch a number, as in "3 passed" and "failures=1"."""
    labels = set[str]()
    for left, right in pairwise(terms[max(index - 1, 0) : index + 2]):
        word = right if left is terms[index] else left
        gaps = (" ", "-") if word is right else (" ", "=", " = ", ":", ": ", '":')
        if not word.is_number and text[left.end : right.start] in gaps:
            labels |= word.keys
    return labels
