"""Which variables of an environment hold a credential."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from urllib.parse import unquote

from fanboard_secrets import holds_common_secret
from fanboard_secrets.passwords import spans_of_passwords
from fanboard_secrets.placeholders import is_placeholder
from fanboard_secrets.stock import is_stock

_SECRET_NAME = re.compile(
    r"(^|_)(KEYS?|PASS|AUTH|PAT|DSN|JWT|COOKIE|CREDS|WEBHOOK)(_|$)|_PWD?$|(TOKEN|APIKEY)(_|$)"
    r"|SECRET|PASSW|PASSPHRASE|CREDENTIAL",
    re.IGNORECASE,
)
# Such as `AUTH_URL` and `TOKEN_TTL`: they say something about a credential, and hold none.
_ABOUT_A_SECRET = re.compile(
    r"(?<!WEBHOOK)_(UR[LI]|HOST|PORT|USER(NAME)?|NAME|TYPE|MODE|METHOD|BACKEND|PROVIDER|PREFIX|TTL(_MS)?|LIMIT)$",
    re.IGNORECASE,
)
_TOKEN_AS_LOGIN = re.compile(r"https?://([^\s:/@]{16,})@", re.IGNORECASE)
# Anything shorter, a number or a path turns up in honest text.
_COMMONPLACE = re.compile(r".{0,7}|[\d.]{0,15}|[~.]?(/[\w.-]+){2,}/?|-----.*", re.DOTALL)


@lru_cache(maxsize=4096)  # A runner asks of its whole environment for each program that it starts.
def is_secret_variable(name: str, value: str) -> bool:
    is_named_so = _SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name)
    return bool(is_named_so or holds_common_secret(value) or _TOKEN_AS_LOGIN.search(value))


def secret_values(environment: Mapping[str, str]) -> dict[str, str]:
    """Each text that would give a credential away, with the name of its variable."""
    return {
        text: name
        for name, value in environment.items()
        if is_secret_variable(name, value)
        for text in _parts(value.strip())
        if not (_COMMONPLACE.fullmatch(text) or is_stock(text) or is_placeholder(text))
    }


def _parts(value: str) -> Iterator[str]:
    """Output is masked a line at a time, and a URL's password may be used without its URL."""
    yield from map(str.strip, value.splitlines())
    for password in [*(value[start:end] for start, end in spans_of_passwords(value))]:
        yield from (password, unquote(password))
    yield from _TOKEN_AS_LOGIN.findall(value)
