"""Reading a RESULT's three fields, however they were typed."""

import re
from collections.abc import Iterator
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

_FIELDS = ("outcome", "evidence", "risk")
_LABEL = r"(?:[-*•] |\d[.)] )?(?:\*\*)?(?a:(outcome|evidence|risk)s?)(?:\*\*)?\s?{}(?:\*\*(?=\s))?"
# The strictest first. So a shell pipe, or "risk: low" within a field, is text wherever it can be.
_FORMS = [
    re.compile(rf"(?:^|{separator})\s?{_LABEL.format(sign)}", re.IGNORECASE)
    for separator in (r"\|", r"[|\n]", r"[|\n;,；，。｜]|\.(?= )", r"[|;,；，。｜\s]")
    for sign in ("=", "(?:[=:：]|[-–—](?= ))")
]
_HEADING = re.compile(r"^result:\s?", re.IGNORECASE)
_AS_JSON = TypeAdapter(dict[str, str], config={"defer_build": True})


def clean_result(typed: str) -> str | None:
    """None unless it has each field once, filled in, and nothing before them."""
    for pairs in _readings(typed):
        fields = {name.lower(): " ".join(value.split()) for name, value in pairs}
        if len(pairs) == len(_FIELDS) and all(map(fields.get, _FIELDS)):
            return " | ".join(f"{name}={fields[name]}" for name in _FIELDS)
    return None


def result_fields(content: str) -> tuple[str, str, str]:
    """The outcome, evidence and risk of a RESULT in its clean form."""
    outcome, _, rest = content.removeprefix("outcome=").partition(" | evidence=")
    evidence, _, risk = rest.partition(" | risk=")
    return outcome, evidence, risk


def _readings(typed: str) -> Iterator[list[tuple[str, str]]]:
    lines = "\n".join(" ".join(line.split()) for line in typed.splitlines() if line.strip())
    for form in _FORMS:
        before, *parts = form.split(_HEADING.sub("", lines))
        if not before:
            yield list(zip(parts[::2], parts[1::2], strict=True))
    with suppress(ValidationError):
        yield list(_AS_JSON.validate_json(typed).items())
