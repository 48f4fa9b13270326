"""The sets of notes. They are invented, and model-labelled by one model with no second rater.

The rules were fitted to `tuning.jsonl`. `second.jsonl` was written afterwards, to measure them.
No file holds a credential: a slot such as `{letters:36}` is filled at random when it is read.
"""

import json
import random
import re
import string
from pathlib import Path
from typing import Any

SETS = ("tuning", "second")

_ALPHABETS = {
    "letters": string.ascii_letters + string.digits,
    "upper": string.ascii_uppercase + "234567",
    "digits": string.digits,
    "hex": "0123456789abcdef",
}
_SLOT = re.compile(rf"\{{({'|'.join(_ALPHABETS)}):(\d+)\}}")


def read(name: str) -> list[dict[str, Any]]:
    """Each note has a `kind`, `admit`, `type` and `content`, and may have a `source`."""
    chance, text = random.Random(1), Path(__file__).with_name(f"{name}.jsonl").read_text(encoding="utf-8")
    filled = _SLOT.sub(lambda slot: "".join(chance.choices(_ALPHABETS[slot[1]], k=int(slot[2]))), text)
    return [json.loads(line) for line in filled.splitlines()]
