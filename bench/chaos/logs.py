"""What the record takes from the processes' logs."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from bench.chaos.load import REFUSED_MARK
from bench.chaos.record import Activity, Mishap
from fanboard_domain.credentials import KEY_PREFIX, TOKEN_PREFIX


def findings(logs: Mapping[str, str], passwords: Sequence[str]) -> Iterator[Activity | Mishap]:
    """`logs` has each process's whole log, by its name."""
    secret = re.compile("|".join([REFUSED_MARK, KEY_PREFIX, TOKEN_PREFIX, *map(re.escape, passwords)]))
    for name, log in logs.items():
        if secret.search(log):
            yield Mishap(what=f"the log of {name} holds rejected text or a credential")
        if name.startswith("worker"):
            yield Activity(process=name, times=_times(log, "served"))
    yield Activity(process="beat0", times=_times("\n".join(logs.values()), "swept"))


def _times(log: str, event: str) -> list[float]:
    lines = re.findall(rf'^\{{.*"event": "{event}".*\}}$', log, re.MULTILINE)
    return sorted({round(datetime.fromisoformat(json.loads(line)["time"]).timestamp(), 1) for line in lines})
