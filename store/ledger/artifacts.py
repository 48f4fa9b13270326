"""Artifacts: evidence that is named by its content and never changes."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from sqlalchemy import Connection, bindparam, insert, select

from fanboard_domain.errors import NotFound
from fanboard_domain.ledger.arguments import GetArtifact, IndexArtifacts
from fanboard_domain.ledger.records import Artifact, SessionRef
from fanboard_domain.ledger.search import searched_text
from fanboard_domain.ledger.values import quoted
from store.ledger.context import LedgerContext
from store.ledger.keys import key_of
from store.ledger.search import make_searchable
from store.ledger.sessions import require_registered
from store.ledger.tables import ArtifactRow

_SOME = select(ArtifactRow.summary, ArtifactRow.text).where(ArtifactRow.key.in_(bindparam("keys")))
_ADD = insert(ArtifactRow)


def index_artifacts(ledger: LedgerContext, request: IndexArtifacts) -> list[Artifact]:
    require_registered(ledger, {given.session for given in request.artifacts})
    ids = [given.content_id() for given in request.artifacts]
    known = find_artifacts(ledger.connection, ledger.tenant_id, ids)
    new = {
        artifact_id: Artifact.model_construct(**dict(given), id=artifact_id, captured_at=ledger.now)
        for artifact_id, given in zip(ids, request.artifacts, strict=True)
        if artifact_id not in known
    }
    add_artifacts(ledger, [(artifact, searched_text(artifact)) for artifact in new.values()])
    return [known.get(artifact_id) or new[artifact_id] for artifact_id in ids]


def get_artifact(ledger: LedgerContext, request: GetArtifact) -> Artifact:
    return require_artifact(ledger, request.id)


def artifact_evidence(
    connection: Connection, tenant_id: UUID, ids: Iterable[str]
) -> dict[str, tuple[SessionRef, str]]:
    """By id: whose artifact it is, and its text, or its JSON if it has none. Unknown ids are left out."""
    return {
        artifact_id: (artifact.session, artifact.text or artifact.model_dump_json())
        for artifact_id, artifact in find_artifacts(connection, tenant_id, ids).items()
    }


def find_artifacts(connection: Connection, tenant_id: UUID, ids: Iterable[str]) -> dict[str, Artifact]:
    keys = [key_of(tenant_id, artifact_id) for artifact_id in ids]
    rows = connection.execute(_SOME, {"keys": keys}).all() if keys else []
    return {summary.id: summary.with_text(text) for summary, text in rows}


def require_artifact(ledger: LedgerContext, artifact_id: str) -> Artifact:
    if artifact := find_artifacts(ledger.connection, ledger.tenant_id, [artifact_id]).get(artifact_id):
        return artifact
    raise NotFound(f"There is no artifact {quoted(artifact_id)}.")


def add_artifacts(ledger: LedgerContext, searchable: Sequence[tuple[Artifact, str]]) -> None:
    """Each comes with the text that a search looks in."""
    rows = [
        {
            "key": ledger.key(artifact.id),
            "session_key": ledger.session_key(artifact.session),
            "summary": artifact.summary(),
            "text": artifact.text,
        }
        for artifact, _ in searchable
    ]
    if rows:
        ledger.connection.execute(_ADD, rows)
        make_searchable(ledger, searchable)
