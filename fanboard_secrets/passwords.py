"""Credentials that have no shape of their own, and are known by the words beside them."""

import re
from collections.abc import Callable, Iterator

from fanboard_secrets.placeholders import is_placeholder, is_reference
from fanboard_secrets.stock import is_local, is_stock

_PASSWORD = "(?:pass(?:word|wd|phrase)|requirepass)"
_PASSWORD_CUES = "passw passphrase requirepass"
_KEY = (
    "(?=[apst])"  # Only for speed.
    "(?:(?:api|access|account|secret|private|signing)[ _-]?key|secret|(?<!page|next)(?<!page.|next.)token)"
)
_ASSIGNED = r"""\\?["']?[ \t]{0,8}(?::=|=>|[:=])[ \t]{0,8}"""
_IS = r"(?: (?:for|of|on|to)(?: \S{1,60}){1,4}?)? (?:(?:is |was )?\w{3,7} to|(?:is|was)(?: now| still)?):? "
_VALUE = r"""(?:\\?["'`]|(?![=>]))(?P<value>[^\s"'`,;\\]{1,200}+)"""

_URL = re.compile(
    r"://(?P<user>[^\s:/@]{0,100}):(?P<value>[^\s/@]{1,200})@(?P<host>\[[\w:]{1,50}\]|\w[\w.-]{0,200})"
)
_NOT_A_WORD = re.compile(r"\d|\w[!@#$%^&*]+\w")
_COMPOUND = re.compile(r"[a-z0-9]+[-_][a-z_-]+")
_IDENTIFIER = re.compile(r"[a-z]+(?:_[a-z]+)+_v?\d{1,2}|[a-z]+(?:[_-][a-z]+)*[_-]v\d")
_VARIABLE = re.compile("pass|pw|secret|_", re.IGNORECASE)
_TURNS = re.compile(r"[a-z][A-Z]{2}|\d[A-Za-z]")


def _is_password(value: str) -> bool:
    return len(value) >= 6 and bool(_NOT_A_WORD.search(value)) and not _COMPOUND.fullmatch(value)


def _is_password_in_prose(value: str) -> bool:
    """With no `=` or "is" before it, the next word is as often a name."""
    return _is_password(value) and not _IDENTIFIER.fullmatch(value)


def _is_plain_password(value: str) -> bool:
    return len(value) >= 6 and not _VARIABLE.search(value)


def _is_key(value: str) -> bool:
    """Random text keeps turning between cases and digits, and names do not."""
    return len(value) >= 16 and len(_TURNS.findall(value)) >= 2


def _opens_a_server(url: re.Match[str]) -> bool:
    """A stock password is a secret once the text says which server on the network takes it."""
    value = url["value"]
    return not (is_placeholder(value) or (is_local(url["host"].rstrip(".")) and is_stock(value, url["user"])))


def _written_out(test: Callable[[str], bool]) -> Callable[[re.Match[str]], bool]:
    def applies(found: re.Match[str]) -> bool:
        value = (written := found["value"]).rstrip(".:?)]}|")
        stands_in = is_placeholder(written) or is_placeholder(value) or is_reference(value) or is_stock(value)
        return value.isascii() and not stands_in and test(value)

    return applies


# Words without which a pattern cannot match, the pattern, and what its value must be like.
_RULES = [
    (cues.split(), re.compile(pattern, re.IGNORECASE | re.ASCII), test)
    for cues, pattern, test in [
        (_PASSWORD_CUES, f"{_PASSWORD}(?:{_ASSIGNED}|{_IS}){_VALUE}", _written_out(_is_password)),
        (_PASSWORD_CUES, f"{_PASSWORD} {_VALUE}", _written_out(_is_password_in_prose)),
        ("_pass .pass -pass pwd", rf"(?:[_.-]pass|pwd){_ASSIGNED}{_VALUE}", _written_out(_is_password)),
        # A plain word counts only where it cannot be prose or an argument in a call.
        (
            _PASSWORD_CUES,
            rf"{_PASSWORD}=(?P<value>\w{{1,200}}+)\.?(?=[\s&;]|$)",
            _written_out(_is_plain_password),
        ),
        (
            _PASSWORD_CUES,
            rf"""{_PASSWORD}(?:{_ASSIGNED}| is )\\?["'](?P<value>[^\s"'\\]{{1,200}}+)\\?["']""",
            _written_out(_is_plain_password),
        ),
        ("mysql", rf"\bmysql\w{{0,10}}(?: \S{{1,60}}){{0,8}}? (?-i:-p){_VALUE}", _written_out(_is_password)),
        ("key secret token", f"{_KEY}(?:{_ASSIGNED}|{_IS}| ){_VALUE}", _written_out(_is_key)),
        (
            "bearer basic",
            f"""(?:bearer|authorization{_ASSIGNED}["']?basic) {_VALUE}""",
            _written_out(_is_key),
        ),
        ("@", _URL.pattern, _opens_a_server),
    ]
]


def is_harmless_url(text: str) -> bool:
    """Whether it has a URL with a password that gives nothing away."""
    return (url := _URL.search(text)) is not None and not _opens_a_server(url)


def states_password(text: str) -> bool:
    return any(spans_of_passwords(text))


def spans_of_passwords(text: str) -> Iterator[tuple[int, int]]:
    lowered = text.lower()
    return (
        found.span("value")
        for cues, pattern, test in _RULES
        if any(cue in lowered for cue in cues)
        for found in pattern.finditer(text)
        if test(found)
    )
