"""Short ways to say things to a ledger, whichever way in it is reached by."""

from uuid import uuid4


def ref(session_id, provider="kiln"):
    return {"provider": provider, "sessionId": session_id}


def artifact(session, text=None, **members):
    described = {"session": ref(session), "nativeId": "n", "kind": "note", "locator": None}
    return described | ({} if text is None else {"text": text}) | members


def envelope(operation, request_id=None, /, **arguments):
    return {"operation": operation, "arguments": arguments, "requestId": request_id or str(uuid4())}


def unit(unit_id, lead):
    scope = {"graphRevision": 1, "entityIds": [], "sourceRevision": "main"}
    return {
        "id": unit_id,
        "title": "T",
        "objective": "O",
        "acceptance": "A",
        "scope": scope,
        "lead": ref(lead),
    }


class Caller:
    """Wraps a function from an envelope to its result."""

    def __init__(self, send, actor):
        self.send, self.actor = send, actor

    def __call__(self, operation, request_id=None, /, **arguments):
        return self.send(envelope(operation, request_id, **arguments))

    def register(self, *sessions):
        for session in sessions:
            self("registerSession", ref=ref(session))

    def start(self, unit_id, lead):
        self.register(lead)
        return self("createUnit", **unit(unit_id, lead))

    def index(self, session, text=None, **members):
        return self("indexArtifacts", artifacts=[artifact(session, text, **members)])[0]["id"]

    def pin(self, unit_id, artifact_id, kind="handoff"):
        return self("createBookmark", unitId=unit_id, artifactId=artifact_id, kind=kind, description="D")[
            "id"
        ]

    def every(self, operation, **arguments):
        items, offset = [], 0
        while offset is not None:
            page = self(operation, offset=offset, **arguments)
            items, offset = items + page["items"], page["nextOffset"]
        return items

    def found(self, query, **filters):
        return [item["id"] for item in self.every("searchArtifacts", query=query, **filters)]
