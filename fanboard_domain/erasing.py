"""Replacing a leaked secret, wherever and however it is spelled."""

import json
import re
from functools import cache

from pydantic import BaseModel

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
        return text

    def erased_from_json(self, document: str) -> str:
        """Only within its strings, so that it stays JSON, and all else keeps its spelling."""

        def erased(string: re.Match[str]) -> str:
            text = json.loads(string[0])
            return string[0] if (clean := self.erased_from(text)) == text else json.dumps(clean)

        return _JSON_STRING.sub(erased, document)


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
