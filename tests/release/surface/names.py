"""The public names of the public modules, with their members and signatures."""

import asyncio
import dataclasses
import inspect
from importlib import import_module
from typing import Literal, get_args, get_origin
from uuid import uuid4

from pydantic import BaseModel

from fanboard.client import AsyncClient, Client

_RECORDS = """
    PAGE_SIZE LEGACY_ACTOR SessionState Role UnitStatus EventKind BookmarkKind SessionRef Observation Session
    Scope Unit UnitEvent ArtifactInput Artifact ArtifactSummary LegacyLocator Bookmark BookmarkWithArtifact
    Page RequestRecord
"""
# None stands for the module's `__all__`.
MODULES = {
    "fanboard.client": None,
    "fanboard.coordination": None,
    "fanboard.harness.connectors": None,
    "fanboard.harness.capture": ["capture_session"],
    "fanboard_domain.ledger.records": _RECORDS.split(),
}
_INHERITED = {*dir(BaseModel), *dir(Exception)}


def read(stack):
    # These make their methods when an instance is asked for one.
    blocking, awaited = Client(stack.url, "none"), AsyncClient(stack.url, "none")
    samples = {
        type(each): each for each in (blocking, awaited, *(c.session(uuid4()) for c in (blocking, awaited)))
    }
    found = {}
    for path, names in MODULES.items():
        module = import_module(path)
        for name in names or module.__all__:
            if hasattr(module, name):
                value = getattr(module, name)
                is_class = inspect.isclass(value)
                found |= (
                    _class(f"{path}.{name}", value, samples) if is_class else _value(f"{path}.{name}", value)
                )
    blocking.close()
    asyncio.run(awaited.close())
    return found


def _class(name, kind, samples):
    is_protocol = getattr(kind, "_is_protocol", False)
    found = {name: {}} if is_protocol else _callable(name, kind if _has_signature(kind) else kind.__init__)
    if issubclass(kind, BaseException):
        found[name]["bases"] = [base.__name__ for base in kind.__mro__[1:-2]]
    holder = samples.get(kind, kind)
    for member in dir(holder):
        is_public = not member.startswith("_") and member not in _INHERITED
        if is_public or member in ("__enter__", "__aenter__"):
            inner, value = f"{name} > .{member}", getattr(holder, member)
            found |= _value(inner, value) if callable(value) or holder is kind else {inner: {}}
            if is_protocol:  # Users implement these, so they cannot be asked for more, or be given more.
                found[inner] |= {"required": True, "takes": _parameter_names(value)}
    if issubclass(kind, BaseModel):
        found |= {f"{name} > .{field}": {"json": each.alias} for field, each in kind.model_fields.items()}
    elif dataclasses.is_dataclass(kind):
        found |= {f"{name} > .{field.name}": {} for field in dataclasses.fields(kind)}
    return found


def _has_signature(kind):
    return not issubclass(kind, BaseException)


def _parameter_names(value):
    return list(inspect.signature(value).parameters) if callable(value) else []


def _value(name, value):
    if get_origin(value) is Literal:
        return {name: {"values": list(get_args(value))}}
    if callable(value):
        return _callable(name, value)
    return {name: {"value": value} if isinstance(value, str | int) else {}}


def _callable(name, function):
    found = {name: {"awaited": True} if inspect.iscoroutinefunction(function) else {}}
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(parameters):
        traits = found[f"{name} > {each.name}"] = {}
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            traits["position"] = position
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            traits["by_name"] = True
        if each.default is not each.empty:
            traits["default"] = "a function" if callable(each.default) else repr(each.default)
        elif each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            traits["required"] = True
    return found
