"""JSON Schemas in the plain form that every model provider takes."""

from typing import Any

from pydantic import BaseModel


def inline_schema(model: type[BaseModel]) -> dict[str, Any]:
    """No `$ref`, no titles, and an optional member shown as its type alone."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})
    schema.pop("description", None)

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        node = {key: value for key, value in node.items() if key != "title" and value is not None}
        if reference := node.pop("$ref", None):
            return plain(definitions[reference.rpartition("/")[2]] | node)
        if len(choices := [choice for choice in node.get("anyOf", ()) if choice != {"type": "null"}]) == 1:
            del node["anyOf"]
            return plain(choices[0] | node)
        if "properties" in node:
            node["properties"] = {name: plain(member) for name, member in node["properties"].items()}
        if "items" in node:
            node["items"] = plain(node["items"])
        return node

    return plain(schema)
