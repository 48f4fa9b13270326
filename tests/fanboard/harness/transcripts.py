"""Small transcripts as each harness writes them. Whatever must never be captured says HIDDEN."""

import json
from types import SimpleNamespace

SESSION = "5d0c7e52-91b4-4c1f-8a37-6f2e0b9d4a11"
AT = "2031-03-01T09:30:00.000Z"


def write(path, *records, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def claude(role, uuid, content, *, stop_reason=None, **more):
    message = {"role": role, "content": content, "stop_reason": stop_reason}
    return {"type": role, "uuid": uuid, "sessionId": SESSION, "timestamp": AT, "message": message} | more


def codex(kind, payload, **more):
    return {"timestamp": AT, "type": kind, "payload": payload} | more


def codex_meta(thread="thread-1", **more):
    return codex("session_meta", {"id": thread} | more)


def codex_says(role, text, **more):
    block = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
    return codex("response_item", {"type": "message", "role": role, "content": [block]}, **more)


def amp_says(role, number, text, **more):
    return {"role": role, "messageId": number, "content": [{"type": "text", "text": text}]} | more


def history(connector, source, cursor=None):
    """All the pages of the first session in `source`, put together."""
    ref = next(connector.find_sessions(str(source)))
    pages = [connector.read_history(ref, cursor)]
    while pages[-1].next_cursor:
        pages.append(connector.read_history(ref, pages[-1].next_cursor))
    artifacts = [artifact for page in pages for artifact in page.artifacts]
    return SimpleNamespace(
        ref=ref,
        pages=pages,
        artifacts=artifacts,
        texts=[artifact.text for artifact in artifacts if artifact.text is not None],
        warnings=[warning for page in pages for warning in page.warnings],
        snapshot=pages[-1].snapshot,
        cursor=pages[-1].resume_cursor,
    )
