"""Replacing a leaked secret, wherever and however it is spelled."""

import json
import re
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise

from pydantic import BaseModel

from fanboard_domain import binary_patches
from fanboard_domain.errors import Invalid
from fanboard_domain.ledger import records
from fanboard_domain.ledger.envelope import coordination_schema
from fanboard_domain.messages import Reply
from fanboard_domain.operations import OPERATIONS

MARK = "[erased]"
MAX_SECRETS = 200

# A tool's JSON, in an event's JSON, in a stored reply's JSON.
_DEEPEST_QUOTING = 3
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"', re.DOTALL)


class Secrets:
    """One for each line, so that a key of many lines is found even where a log has broken it up."""

    def __init__(self, lines: str) -> None:
        found = [_checked(line.strip(), n) for n, line in enumerate(lines.splitlines(), 1) if line.strip()]
        if not 1 <= len(found) <= MAX_SECRETS:
            raise Invalid(f"Give 1 to {MAX_SECRETS} secrets, one on each line.")
        # The mark is as long as the secret, since a note records where in its source its passages lie.
        masks = {
            spelling: MARK.ljust(len(secret), "*") for secret in found for spelling in _spellings(secret)
        }
        self.masks = dict(sorted(masks.items(), key=lambda item: -len(item[0])))

    def erased_from(self, text: str) -> str:
        for spelling, mask in self.masks.items():
            text = text.replace(spelling, mask)
        return binary_patches.PATCH.sub(self._erased_from_patch, text)

    def erased_from_pieces(self, pieces: Sequence[str]) -> list[str]:
        """Of one text, in which a secret may run from a piece into the next. Each keeps its length."""
        text = "".join(pieces)
        for spelling, mask in self.masks.items():
            text = text.replace(spelling, mask.ljust(len(spelling), "*"))
        text = binary_patches.PATCH.sub(self._erased_from_patch, text)
        return [text[start:end] for start, end in pairwise(accumulate(map(len, pieces), initial=0))]

    def erased_from_json(self, document: str) -> str:
        """Only within its strings, so that it stays JSON, and all else keeps its spelling."""

        def erased(string: re.Match[str]) -> str:
            text = json.loads(string[0])
            return string[0] if (clean := self.erased_from(text)) == text else json.dumps(clean)

        return _JSON_STRING.sub(erased, document)

    def _erased_from_patch(self, patch: re.Match[str]) -> str:
        """All of the file's data goes. Git then refuses the patch for its hash.

        The hunk must stay well-formed: at one that is not, git stops reading and applies what came before.
        """
        hunks = patch[1]
        if not any(each.encode() in data for data in binary_patches.contents(hunks) for each in self.masks):
            return patch[0]
        erased = (binary_patches.EMPTY_HUNK + MARK).ljust(len(hunks), "*")[: len(hunks) - 1]
        return f"{patch[0].removesuffix(hunks)}{erased}\n"


def _checked(secret: str, line: int) -> str:
    if len(secret) < len(MARK):
        fault = f"has under {len(MARK)} characters, and would match too much"
    elif "\0" in secret:
        fault = "holds a NUL, so the file is probably not UTF-8"
    elif secret in _own_words() or secret in MARK.ljust(2 * len(secret), "*") or not secret.strip("*"):
        fault = "is a word of Fanboard's own records, which erasing it would damage"
    else:
        return secret
    raise Invalid(f"Line {line} {fault}. Give it together with the text around it, or leave it out.")


def _spellings(secret: str) -> set[str]:
    found = {secret}
    for _ in range(_DEEPEST_QUOTING):
        found |= {
            json.dumps(each, ensure_ascii=as_ascii)[1:-1] for each in found for as_ascii in (True, False)
        }
    return found


@cache
def _own_words() -> str:
    of_ledger: list[type[BaseModel]] = [
        records.Session,
        records.Unit,
        records.UnitEvent,
        records.BookmarkWithArtifact,
        records.ArtifactSummary,
        records.RequestRecord,
    ]
    models: list[type[BaseModel]] = [
        Reply,
        *of_ledger,
        *(model for each in OPERATIONS.values() for model in (each.arguments, each.result)),
    ]
    return json.dumps([coordination_schema, *(model.model_json_schema() for model in models)])
