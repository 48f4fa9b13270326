"""A JSON Schema as names and traits. Its titles, descriptions and use of `$ref` leave no trace."""

from functools import reduce

from tests.release.surface.rules import LIMITS

_TAGS = ("operation", "kind")


def argument(name, schema, document, *, required=False):
    branches = _branches(schema, document)
    traits = {"required": True} if required else {}
    if all("type" in branch for branch in branches):
        traits["types"] = _types(branches)
    given = [branch for branch in branches if branch.get("type") != "null"]
    for limit in sorted(LIMITS.keys() - {"required"}):
        if bounds := [branch[limit] for branch in given if limit in branch]:
            traits[limit] = bounds[0]
    if given and all(map(_values, given)):
        traits["choices"] = [value for branch in given for value in _values(branch)]
    if given and all(branch.get("additionalProperties") is False for branch in given):
        traits["closed"] = True
    if "default" in schema:
        traits["default"] = schema["default"]
    found = {name: traits}
    for inner, part, needed in _parts(name, branches):
        found |= argument(inner, part, document, required=needed)
    return found


def answer(name, schema, document, *, always=False):
    branches = _branches(schema, document)
    traits = {"always": True} if always else {}
    if all("type" in branch for branch in branches):
        traits["gives"] = _types(branches)
    if values := [value for branch in branches for value in _values(branch)]:
        traits["values"] = values
    found = {name: traits}
    for inner, part, needed in _parts(name, branches):
        found |= answer(inner, part, document, always=needed)
    return found


def _branches(schema, document):
    if "$ref" in schema:
        return _branches(reduce(dict.get, schema["$ref"].split("/")[1:], document), document)
    options = schema.get("anyOf") or schema.get("oneOf")
    if options and "properties" not in schema:
        return [branch for option in options for branch in _branches(option, document)]
    return [schema, *(branch for option in options or () for branch in _branches(option, document))]


def _types(branches):
    kinds = [branch["type"] for branch in branches]
    names = {name for kind in kinds for name in ([kind] if isinstance(kind, str) else kind)}
    return sorted(names | {"integer"} if "number" in names else names)


def _values(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum", [])


def _parts(name, branches):
    """Items and members. One of several kinds of object is named after its tag."""
    for branch in branches:
        if "items" in branch:
            yield f"{name} > []", branch["items"], False
        members = branch.get("properties", {})
        tag = next((members[tag]["const"] for tag in _TAGS if "const" in members.get(tag, {})), None)
        owner = f"{name} > ({tag})" if tag else name
        if tag:
            yield owner, {}, False
        for member, schema in members.items():
            yield f"{owner} > {member}", schema, member in branch.get("required", ())
