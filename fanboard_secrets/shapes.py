"""Credentials that are known by their shape."""

import re
from collections.abc import Iterator

from fanboard_secrets.placeholders import is_placeholder

# Kingfisher skips a key whose checksum fails or that says EXAMPLE, but a mistyped key is still given away.
# Each shape opens with a literal, which `re` finds far faster than it tries alternatives.
_SHAPES = [
    re.compile(rf"{prefix}(?<![A-Za-z0-9]{prefix}){rest}", re.ASCII)
    for prefix, rest in [
        ("fb", r"[ks]_(?P<key>[\w-]{43})"),  # Fanboard's own
        ("A", r"[KS]IA(?P<key>[A-Z0-9]{16})\b"),  # AWS
        ("AIza", r"(?P<key>[\w-]{35})"),  # Google
        ("gh", r"[pousr]_(?P<key>[A-Za-z0-9]{30,255})"),
        ("github_pat_", r"(?P<key>\w{40,255})"),
        ("glpat-", r"(?P<key>[\w-]{20,255})"),
        ("hf_", r"(?P<key>[A-Za-z0-9]{34,255})"),
        ("npm_", r"(?P<key>[A-Za-z0-9]{36})"),
        ("pypi-", r"(?P<key>AgE[\w-]{50})"),
        ("sk-", r"(?:(?:ant|proj|svcacct|or)-(?=[\w-]{20})|(?=[A-Za-z0-9]{20}))(?P<key>[\w-]{20,255})"),
        ("[sr]k_", r"(?:live|test)_(?P<key>[A-Za-z0-9]{16,255})"),  # Stripe
        ("xox", r"[abeprs]-(?P<key>\d[A-Za-z0-9-]{16,255})"),  # Slack
        (r"hooks\.slack\.com/services/", r"\w{1,20}/\w{1,20}/(?P<key>\w{20,64})"),
        ("xapp-", r"(?P<key>\d-[A-Za-z0-9-]{30,255})"),  # Slack
        ("SG", r"\.(?P<key>[\w-]{22}\.[\w-]{43})"),  # SendGrid
        ("GOCSPX-", r"(?P<key>[\w-]{28})"),  # Google
        ("ya29", r"\.(?P<key>[\w-]{50,255})"),  # Google
        ("do", r"[por]_v1_(?P<key>[a-f0-9]{64})"),  # DigitalOcean
        ("shp", r"(?:at|ca|pa|ss)_(?P<key>[a-fA-F0-9]{32})"),  # Shopify
        ("dapi", r"(?P<key>[a-f0-9]{32})"),  # Databricks
        ("dckr_pat_", r"(?P<key>[\w-]{27})"),  # Docker Hub
        ("gsk_", r"(?P<key>[A-Za-z0-9]{48,255})"),  # Groq
        ("xai-", r"(?P<key>[A-Za-z0-9]{80})"),
        ("hvs", r"\.(?P<key>[\w-]{90,255})"),  # Vault
        ("lin_api_", r"(?P<key>[A-Za-z0-9]{40})"),  # Linear
        ("ATATT3", r"(?P<key>[\w=-]{100,255})"),  # Atlassian
    ]
]
_JWT = re.compile(r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.(?P<key>eyJ[\w-]{8,}+\.[\w-]{8})", re.ASCII)
_PRIVATE_KEY = re.compile(r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?--")


def has_known_shape(text: str) -> bool:
    return bool(_PRIVATE_KEY.search(text)) or any(spans_of_keys(text))


def spans_of_keys(text: str) -> Iterator[tuple[int, int]]:
    return _spans(text, [*_SHAPES, _JWT])


def spans_of_providers_keys(text: str) -> Iterator[tuple[int, int]]:
    """Without signed JWTs, which any test may make for itself."""
    return _spans(text, _SHAPES)


def _spans(text: str, shapes: list[re.Pattern[str]]) -> Iterator[tuple[int, int]]:
    for shape in shapes:
        if shape.search(text):
            yield from (found.span() for found in shape.finditer(text) if not is_placeholder(found["key"]))
