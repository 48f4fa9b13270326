"""Replaying what Trestle was recorded to answer. The format is in ../shared/trestle/README.md."""

import json
import re

from fanboard_domain.errors import FanboardError

_PLACEHOLDER = re.compile(r"\$(actor|t|bookmark|event)\d*")
_UUID4 = r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
_FORMS = {"actor": ".+", "t": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", "bookmark": _UUID4, "event": _UUID4}


def replay(recording, ledger, actor):
    """Send every step to `ledger`, a function of an envelope, and check its answer. Gives the count."""
    bound = {"$actor": actor}
    steps = [json.loads(line) for line in recording.read_text().splitlines()]
    for step in steps:
        try:
            answer = {"result": ledger(_filled(step["request"], bound))}
        except FanboardError as error:
            answer = {"error": error.code}
        expected = {name: step[name] for name in ("result", "error") if name in step}
        _bind(expected, answer, bound)
        # As text, since True == 1 in Python.
        assert _spelt(answer) == _spelt(_filled(expected, bound)), step["name"]
    return len(steps)


def _bind(expected, actual, bound):
    if isinstance(expected, str) and (found := _PLACEHOLDER.fullmatch(expected)):
        if isinstance(actual, str) and re.fullmatch(_FORMS[found[1]], actual):
            bound.setdefault(expected, actual)
    elif isinstance(expected, dict) and isinstance(actual, dict):
        for name in expected:
            _bind(expected[name], actual.get(name), bound)
    elif isinstance(expected, list) and isinstance(actual, list):
        for pair in zip(expected, actual, strict=False):
            _bind(*pair, bound)


def _filled(value, bound):
    if isinstance(value, dict):
        return {name: _filled(member, bound) for name, member in value.items()}
    if isinstance(value, list):
        return [_filled(item, bound) for item in value]
    return bound.get(value, value) if isinstance(value, str) else value


def _spelt(value):
    return json.dumps(json.loads(json.dumps(value), parse_int=float), sort_keys=True, indent=1)
