"""Racers in one process. It reads `[tenant, envelopes]`, gets ready, and sends them all at the next line."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from fanboard.coordination import Coordination, FanboardError, call_coordination
from store.db.engine import connect


def outcome(send, envelope):
    try:
        return send(envelope)
    except FanboardError as error:
        return error.code


if __name__ == "__main__":
    engine = connect(sys.argv[1], pool_size=8)
    for connection in [engine.connect() for _ in range(8)]:
        connection.close()
    while line := sys.stdin.readline():
        tenant, envelopes = json.loads(line)
        send = partial(call_coordination, Coordination(engine, "racer", tenant=tenant))
        print("ready", flush=True)
        sys.stdin.readline()
        with ThreadPoolExecutor(len(envelopes)) as threads:
            print(json.dumps(list(threads.map(partial(outcome, send), envelopes))), flush=True)
