"""Fitting many tasks into one message, so that a model hears of every one of them."""

import json
from bisect import bisect_right
from typing import Any

from fanboard_domain.board.evidence import excerpt

Row = dict[str, Any]

_ALWAYS_KEPT = {"task_id", "status", "verdict"}
# Why something went wrong is worth more space than how something went well.
_WEIGHTS = {"reason": 20}
_SHORTEST_EXCERPT = 60


def truncate_to_fit(rows: list[Row], chars: int) -> list[Row]:
    """Cut the longest values first, until the rows' JSON fits. Ids and statuses stay even if it does not."""

    def size(share: int) -> int:
        return len(_text([_within(row, share) for row in rows]))

    if len(_text(rows)) <= chars:
        return rows
    share = max(bisect_right(range(chars), chars, key=size) - 1, 0)
    return [_within(row, share) for row in rows]


def _within(row: Row, share: int) -> Row:
    kept = {}
    for name, value in row.items():
        text, limit = _text(value), share * _WEIGHTS.get(name, 1)
        if name in _ALWAYS_KEPT or len(text) <= limit:
            kept[name] = value
        elif limit >= _SHORTEST_EXCERPT:
            kept[name] = excerpt(text, limit)
    return kept


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
