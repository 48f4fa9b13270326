"""The envelope that every way into the ledger carries: `{operation, arguments, requestId?}`."""

from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from fanboard_domain.errors import Invalid
from fanboard_domain.ledger.arguments import OPERATIONS, Arguments
from fanboard_domain.ledger.values import Filled, Record
from fanboard_domain.schemas import inline_schema

_MEMBERS = ("operation", "arguments", "requestId")


@dataclass(frozen=True)
class LedgerCall:
    """An envelope whose shape is right. Mutations have a request id, and reads never do."""

    arguments: Arguments
    request_id: str | None = None

    @property
    def operation(self) -> str:
        return self.arguments.operation()

    @property
    def mutates(self) -> bool:
        return self.arguments.mutates


class _Keyed(Record):
    request_id: Filled


def parse_call(envelope: Any) -> LedgerCall:
    """Check decoded JSON, and raise `Invalid` with the members at fault."""
    if not isinstance(envelope, dict):
        raise Invalid("The envelope must be an object with operation, arguments and perhaps requestId.")
    operation, arguments = envelope.get("operation"), envelope.get("arguments")
    if "actor" in envelope or (isinstance(arguments, dict) and "actor" in arguments):
        raise Invalid("actor: comes from the credential or the host, never from a request; remove it")
    if unknown := [name for name in envelope if name not in _MEMBERS]:
        raise Invalid(f"The envelope takes only {', '.join(_MEMBERS)}, and not {unknown[0]!r:.60}.")
    if not isinstance(operation, str) or operation not in OPERATIONS:
        raise Invalid(f"operation: must be one of {', '.join(OPERATIONS)}")
    if not isinstance(arguments, dict):
        raise Invalid("arguments: must be an object")

    kind = OPERATIONS[operation]
    if kind.mutates and "requestId" not in envelope:
        raise Invalid(f"requestId: {operation} needs one. Choose a new id, and repeat it only in a retry.")
    try:
        return LedgerCall(
            kind.from_wire(arguments), _Keyed.from_wire(envelope).request_id if kind.mutates else None
        )
    except ValidationError as error:
        raise Invalid.from_validation(error) from None


def _outline(schema: dict[str, Any]) -> str:
    """A schema in a line, as `{id, status?: planned|active}`."""
    if "enum" in schema:
        return "|".join(schema["enum"])
    if "items" in schema:
        return f"[{_outline(schema['items']) or 'string'}]"
    if "properties" not in schema:
        return "" if schema.get("type") == "string" else str(schema.get("type", "any JSON"))
    members = (
        f"{name}{'' if name in schema.get('required', ()) else '?'}: {_outline(member)}".removesuffix(": ")
        for name, member in schema["properties"].items()
    )
    return f"{{{', '.join(members)}}}"


# One flat object: model providers refuse a tool whose schema has `oneOf` at the top.
coordination_schema: dict[str, Any] = {
    "type": "object",
    "properties": {
        "operation": {"type": "string", "enum": list(OPERATIONS)},
        "arguments": {
            "type": "object",
            "description": "By operation. A member without a type is a string, ? marks an optional one, "
            "and * an operation that needs requestId.\n"
            + "\n".join(
                f"{name}{'*' * kind.mutates} {_outline(inline_schema(kind))}"
                for name, kind in OPERATIONS.items()
            ),
        },
        "requestId": {
            "type": "string",
            "description": "A new id for each change. Repeating it with the same arguments is a safe retry.",
        },
    },
    "required": ["operation", "arguments"],
    "additionalProperties": False,
}
"""The JSON Schema of the envelope."""
