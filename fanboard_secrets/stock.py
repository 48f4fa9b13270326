"""Passwords that everybody knows: an image's default, or one that calls itself a test's."""

import re

_DEFAULT = (
    "postgres(?:ql)?|pg|mysql|maria|mongo|redis|rabbit(?:mq)?|minio|elastic|neo4j|keycloak|grafana|airflow"
    "|oracle|guest|root|admin|user|app|db|docker|default|pass(?:word|wd)?|pwd?|secret|my"
)
_MADE_UP = "test(?:ing)?|dev(?:elopment)?|local|ci|demo|dummy|fake|mock|sample|example|insecure|wrong|invalid"
_WORDS = rf"(?:(?:{_DEFAULT}|{_MADE_UP})[_-]?){{1,4}}"
# With digits, `admin123` is what people really choose. `testpass123` is not.
_STOCK = re.compile(rf"{_WORDS}|(?=.*(?:{_MADE_UP})){_WORDS}\d{{1,4}}!?", re.IGNORECASE)
# This machine, or a name with no dot, as Compose gives its services.
_LOCAL_HOST = re.compile(
    r"[a-z][\w-]*|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\]|host\.docker\.internal|[\w.-]+\.(?:localhost|test)",
    re.IGNORECASE,
)


def is_stock(password: str, user: str = "") -> bool:
    """The user's own name counts too, alone or as in `shop_password`."""
    if user and password.startswith(user):
        password = password.replace(user, "user", 1)
    return _STOCK.fullmatch(password) is not None


def is_local(host: str) -> bool:
    return _LOCAL_HOST.fullmatch(host) is not None
