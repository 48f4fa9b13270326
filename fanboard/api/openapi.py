"""The OpenAPI document, made from the operations."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from fanboard import __version__
from fanboard.api.problems import MEDIA_TYPE
from fanboard.api.routes import MAX_KEY_CHARS
from fanboard_domain.errors import FanboardError
from fanboard_domain.ledger.envelope import coordination_schema
from fanboard_domain.operations import COORDINATION, OPERATIONS, Operation
from fanboard_domain.problems import Problem
from fanboard_domain.schemas import inline_schema

_Schemas = dict[tuple[Any, JsonSchemaMode], dict[str, Any]]

_SESSION_ID = {
    "name": "session_id",
    "in": "path",
    "required": True,
    "schema": {"type": "string", "format": "uuid"},
}
_KEY = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "maxLength": MAX_KEY_CHARS}}


def document() -> dict[str, Any]:
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Problem, "validation")]
    for operation in OPERATIONS.values():
        models += [(operation.arguments, "validation"), (operation.result, "serialization")]
    schemas, definitions = models_json_schema(models, ref_template="#/components/schemas/{model}")
    paths: dict[str, dict[str, Any]] = {}
    for operation in OPERATIONS.values():
        paths.setdefault(operation.path, {})[operation.method.lower()] = _describe(operation, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Fanboard", "version": __version__},
        "paths": paths,
        "security": [{"bearer": []}],
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _describe(operation: Operation[Any, Any], schemas: _Schemas) -> dict[str, Any]:
    problem = {MEDIA_TYPE: {"schema": schemas[Problem, "validation"]}}
    result = {"application/json": {"schema": schemas[operation.result, "serialization"]}}
    responses = {"200": {"description": "Done.", "content": result}}
    if operation.may_be_empty:
        responses["204"] = {"description": "There is nothing to give."}
    for kind in FanboardError.__subclasses__():
        responses[str(kind.status)] = {"description": kind.code, "content": problem}

    parameters: list[dict[str, Any]] = [_SESSION_ID] * ("{session_id}" in operation.path) + [
        _KEY
    ] * operation.mutates
    described = {"operationId": operation.name, "description": operation.description, "responses": responses}
    if operation.method == "POST":
        body = (
            coordination_schema if operation is COORDINATION else schemas[operation.arguments, "validation"]
        )
        return described | {
            "parameters": parameters,
            "requestBody": {"content": {"application/json": {"schema": body}}},
        }
    query = inline_schema(operation.arguments)
    for name, schema in query["properties"].items():
        parameters.append(
            {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema}
        )
    return described | {"parameters": parameters}
