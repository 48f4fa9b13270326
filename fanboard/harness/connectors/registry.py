"""Connectors by provider name: the three built in, and those that installed packages declare."""

import pkgutil
from collections.abc import Iterator
from importlib.metadata import entry_points

from fanboard.harness.connectors.protocol import ConnectorError, HarnessConnector, SessionFinder
from fanboard_domain.errors import Invalid, NotFound
from fanboard_domain.ledger.records import SessionRef

ENTRY_POINT_GROUP = "fanboard.connectors"

_BUILT_IN = {
    "amp": "fanboard.harness.connectors.amp:AmpConnector",
    "claude-code": "fanboard.harness.connectors.claude_code:ClaudeCodeConnector",
    "codex": "fanboard.harness.connectors.codex:CodexConnector",
}


def load_connector(provider: str, *, text: bool = False) -> HarnessConnector:
    """With `text`, artifacts carry the visible text of messages as well as their metadata."""
    factories = {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)} | _BUILT_IN
    if provider not in factories:
        raise NotFound(f"There is no connector {provider!r}. Choose from: {', '.join(sorted(factories))}.")
    try:
        factory = pkgutil.resolve_name(factories[provider])
    except (ImportError, AttributeError) as error:
        raise Invalid(f"The connector {provider!r} cannot be loaded: {error}") from error
    connector = factory(text=text)
    if not isinstance(connector, HarnessConnector):
        raise Invalid(f"{factories[provider]} does not make a HarnessConnector.")
    return connector


def find_sessions(
    connector: HarnessConnector, source: str | None = None
) -> Iterator[SessionRef | ConnectorError]:
    """For a connector that is not a `SessionFinder`, `source` is a session id."""
    if source is not None and not source.strip():
        yield ConnectorError("A source is blank.")
    elif isinstance(connector, SessionFinder):
        try:
            yield from connector.find_sessions(source)
        except (ConnectorError, OSError) as error:
            yield ConnectorError(str(error))
    elif source is None:
        yield ConnectorError(f"The {connector.provider} connector cannot list sessions. Give their ids.")
    else:
        yield SessionRef(provider=connector.provider, session_id=source)
