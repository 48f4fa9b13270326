"""The names that users rely on, read in the same way at a release and from today's code.

Each route, tool, command, metric, module, class and function maps to its members, separated by spaces. A `*`
follows one that the caller must give, and the members of a route's answer start with `answer.`.
"""

import inspect
import re
from functools import reduce
from importlib import import_module
from pathlib import Path
from uuid import uuid4

import click
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel

from fanboard.cli import main
from fanboard.client import Client
from fanboard_domain.settings import BoardSettings, Settings
from tests.stack import ROOT, bearer

RECORDING = Path(__file__).parent / "names.json"
MODULES = {
    "fanboard.client": None,  # Its `__all__`.
    "fanboard.coordination": None,
    "fanboard.harness.connectors": None,
    "fanboard.harness.capture": ["capture_session"],
    "fanboard.adapters.langgraph": ["Fanout", "BoardMiddleware"],
    "fanboard.adapters.openai_agents": ["Fanout", "BOARD_TOOLS"],
    "fanboard.adapters.pydantic_ai": ["Fanout"],
    "fanboard_domain.ledger.records": ["ArtifactInput"],
}
_INHERITED = {*dir(BaseModel), *dir(Exception)}


def read(stack):
    tenant = stack.new_tenant()
    key, hook = tenant.api_key, f"{stack.model.url}/hook"  # A tenant with a webhook has one more metric.
    stack.command("webhook", "add", hook, "--event", "mission.finished", "--tenant", tenant.name)
    with Client(stack.url, key) as client, bearer(stack.url, stack.env["FANBOARD_METRICS_TOKEN"]) as http:
        root = client.create_session()
        lead = client.session(root.delegate_task("Lead", role="orchestrator", wait_seconds=0).worker_id)
        root.share("FACT", "lex.py:41 strips tabs")  # A tenant's metrics start with its first bill.
        found = [*_routes(http), *_metrics(stack), *_commands("fanboard", main), *_python(client)]
        for credential in (key, lead.create_token()):
            for tool in ask_mcp(stack, credential, "tools/list")["tools"]:
                found.append((f"tool {tool['name']}", _members(tool["inputSchema"], tool["inputSchema"])))
    fields = [*Settings.model_fields.values(), *BoardSettings.model_fields.values()]
    found.append(("settings", [name for f in fields for name in getattr(f.validation_alias, "choices", ())]))
    return {owner: " ".join(sorted(set(members))) for owner, members in found}


def shown_in_the_docs(names):
    """Leaves out each name that has a word which no page or example has. `--help` shows every command."""
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.py")]
    words = {word for file in files for word in re.findall(r"\w+", file.read_text())}

    def is_shown(name):
        return name.endswith("*") or words.issuperset(re.findall(r"\w+", name))

    return {
        owner: members if owner.startswith("fanboard ") else " ".join(filter(is_shown, members.split()))
        for owner, members in names.items()
        if is_shown(owner) or owner.startswith("fanboard ")
    }


def breaks(released, today):
    """A line for each name that is gone, and for each that a caller must now give."""
    for owner, members in released.items():
        if owner not in today:
            yield f"{owner} is gone"
            continue
        was, now = ({each.rstrip("*"): each for each in text.split()} for text in (members, today[owner]))
        yield from (f"{owner}: {name} is gone" for name in was if name not in now)
        for name, marked in now.items():
            parent = name.rpartition(".")[0]
            if marked not in (name, was.get(name)) and (not parent or parent in was):
                yield f"{owner}: {name} is now required"


def ask_mcp(stack, credential, method, **params):
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    with bearer(stack.url, credential) as http:
        return http.post("/mcp", json=request, headers=headers).raise_for_status().json()["result"]


def _routes(http):
    yield "pages", [p for p in ("/healthz", "/readyz", "/metrics", "/ui/") if http.get(p).is_success]
    document, codes = http.get("/openapi.json").json(), []
    for path, methods in document["paths"].items():
        for method, route in methods.items() if "/page/" not in path else ():  # Those serve the dashboard.
            members = [
                each["name"] + "*" * each.get("required", False) for each in route.get("parameters", ())
            ]
            for body in route.get("requestBody", {}).get("content", {}).values():
                members += _members(body["schema"], document)
            for body in route["responses"].get("200", {}).get("content", {}).values():
                members += [each.rstrip("*") for each in _members(body["schema"], document, "answer")]
            codes += [f"{n}={each['description']}" for n, each in route["responses"].items() if n >= "400"]
            yield f"{method.upper()} {path}", members
    yield "codes", codes


def _members(schema, document, path=""):
    """Every member of a JSON Schema, as `notes.type`, and every choice, as `notes.type=FACT`."""
    if "$ref" in schema:
        schema = reduce(dict.get, schema["$ref"].split("/")[1:], document)
    choices = [schema["const"]] if "const" in schema else schema.get("enum", ())
    yield from (f"{path}={choice}" for choice in choices)
    for option in (*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else ())):
        yield from _members(option, document, path)
    for option in schema.get("oneOf", ()):  # What one kind requires, another need not.
        yield from (each.rstrip("*") for each in _members(option, document, path))
    for name, member in schema.get("properties", {}).items():
        inner = f"{path}.{name}".lstrip(".")
        yield inner + "*" * (name in schema.get("required", ()))
        yield from _members(member, document, inner)


def _metrics(stack):
    for family in text_string_to_metric_families(stack.metrics()):
        name = family.name + "_total" * (family.type == "counter")
        labels = [pair for sample in family.samples for pair in sample.labels.items()]
        yield name, [label if label in ("tenant", "le") else f"{label}={value}" for label, value in labels]


def _commands(name, command):
    members, arguments = [], [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        flags = [f"argument{arguments.index(each)}"] if each in arguments else each.opts + each.secondary_opts
        if not getattr(each, "hidden", False):
            members += [flag + "*" * each.required for flag in flags]
            members += [f"{flags[-1]}={choice}" for choice in getattr(each.type, "choices", ())]
    yield name, members
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from _commands(f"{name} {child}", command.get_command(context, child))


def _python(client):
    # These make their methods when an instance is asked for one.
    instances = {type(each): each for each in (client, client.session(uuid4()))}
    for path, listed in MODULES.items():
        module = import_module(path)
        yield path, (present := [name for name in listed or module.__all__ if hasattr(module, name)])
        for name in present:
            value = getattr(module, name)
            if not inspect.isclass(value):
                yield from _function(f"{path}.{name}", value)
                continue
            holder = instances.get(value, value)
            public = [each for each in dir(holder) if not each.startswith("_") and each not in _INHERITED]
            yield f"{path}.{name}", [*public, *getattr(value, "model_fields", ())]
            for member in ("__init__", *public):
                yield from _function(
                    f"{path}.{name}.{member}".removesuffix(".__init__"), getattr(holder, member)
                )


def _function(name, value):
    if inspect.isfunction(value) or inspect.ismethod(value):
        named = [each for each in inspect.signature(value).parameters.values() if "VAR" not in each.kind.name]
        yield (
            f"{name}()",
            [each.name + "*" * (each.default is each.empty) for each in named if each.name != "self"],
        )
