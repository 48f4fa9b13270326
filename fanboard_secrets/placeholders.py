"""What honest text puts where a credential would be."""

import re

_PLACEHOLDER = re.compile(
    r"""
      ^[<{\[(*] | ^[$%\#][{(] | ^%s$ | ^%\w+%$                  # a template's slot
    | ^\$(?-i:[A-Z_][A-Z0-9_]* | [a-z_][A-Za-z_]* | \d)$        # a shell variable
    | \.\.\. | \*\*\* | •• | ^x+$ | x{6} | 0{12} | redacted | masked | placeholder | ^your | change[_-]?me
    | ^(?:my|the|db|new|old|some|test|fake|dummy)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token|key)$
    | ^(?:none|null|undefined|test|dummy|example|hidden|required|optional|string)$
    """,
    re.IGNORECASE | re.VERBOSE,
)

_REFERENCE = re.compile(
    r"""
      [A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+(?:=.*)? | password\d        # a variable
    | [A-Za-z_][\w.:]*[(\[<].*                                  # a call, an index or a generic type
    | [A-Za-z_$][\w-]*(?:(?:\??\.|->|::)[A-Za-z_][\w-]*)+(?::\d+)*  # an attribute or a file's name
    | [~.]{0,2}/.* | \w+://.* | arn:.* | [a-z_.-]+[:/][a-z0-9_./\#:-]+  # a path or an address
    | [a-z][a-z_.-]*(?:[A-Z][a-z]+)*[<>=]=?(?:\d+[a-z%]{0,4}|[a-z_]+\d{0,3})  # a setting or a rule
    | \d{4}-\d\d-\d\d.* | [A-Z]+-\d+ | \d+\+?-?[a-z]{1,10}      # a date, a ticket or a measure
    | (?i:(?:scram-|hmac-|url-?)?(?:sha|md|argon|pbkdf|base|utf|aes|rsa|bcrypt|oauth)-?\d.*)  # an algorithm
    """,
    re.VERBOSE,
)


def is_placeholder(value: str) -> bool:
    return _PLACEHOLDER.search(value) is not None


def is_reference(value: str) -> bool:
    """Whether it says where a credential is, or how it is kept."""
    return _REFERENCE.fullmatch(value) is not None
