"""Requests that a release answered, and how today's answers may differ."""

import re

from tests.stack import bearer

# A board shows how old a note is, and how long a claim has left.
_DURATION = re.compile(r"\b\d+[smhd]\b")
# A note's header has since gained this mark. Whether the note is grounded is compared as a member of its own.
_GROUNDED = re.compile(r"^(\[n\d+ [^\],]+), grounded", re.MULTILINE)


def send(stack, credentials, request):
    headers = {"Idempotency-Key": request["key"]} if "key" in request else {}
    method, path = request["route"].split()
    with bearer(stack.url, credentials[request["as"]]) as http:
        answer = http.request(method, path, json=request.get("body"), headers=headers)
    body = answer.json()
    return {"status": answer.status_code, "body": body if answer.is_success else {"code": body["code"]}}


def losses(was, now, where):
    """One line for each. An object may gain members and expire later, and nothing else may change."""
    if isinstance(was, dict) and isinstance(now, dict):
        gone = [f"{where}.{name} is gone" for name in was if name not in now]
        return gone + [
            loss for name in was if name in now for loss in losses(was[name], now[name], f"{where}.{name}")
        ]
    if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        return [loss for at, item in enumerate(was) for loss in losses(item, now[at], f"{where}[{at}]")]
    if isinstance(was, str) and isinstance(now, str):
        if where.endswith(".expires_at") and now > was:  # The upgrade's time is added to a claim.
            return []
        was, now = _DURATION.sub("a while", was), _DURATION.sub("a while", _GROUNDED.sub(r"\1", now))
    return [] if was == now else [f"{where} was {was!r}, and is {now!r}"]
