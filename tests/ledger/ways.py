"""Each way into the ledger, as a function from an envelope to its result that raises on a refusal."""

import json
import re
from contextlib import contextmanager
from functools import partial

import httpx2
from anyio.from_thread import start_blocking_portal
from click.testing import CliRunner
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from fanboard.cli import main
from fanboard.local.commands import FANBOARD
from fanboard_domain.problems import Problem
from tests.stack import bearer


@contextmanager
def over_http(url, secret):
    def send(envelope):
        response = http.post(
            "/v1/coordination", content=json.dumps(envelope), headers={"Content-Type": "application/json"}
        )
        if response.status_code == 200:
            return response.json()
        error = Problem.model_validate(response.json()).as_error()
        assert error.status == response.status_code
        raise error

    with bearer(url, secret) as http:
        yield send


@contextmanager
def over_mcp(url, secret):
    http = httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {secret}"}, timeout=60, verify=False, trust_env=False
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(http),
        portal.wrap_async_context_manager(
            Client(streamable_http_client(f"{url}/mcp", http_client=http))
        ) as client,
    ):
        yield partial(_call_tool, portal, client)


@contextmanager
def over_stdio(environment, log_file):
    server = StdioServerParameters(command=FANBOARD[0], args=[*FANBOARD[1:], "mcp"], env=environment)
    with (
        log_file.open("w") as log,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(stdio_client(server, log))) as client,
    ):
        yield partial(_call_tool, portal, client)


def _call_tool(portal, client, envelope):
    result = portal.call(client.call_tool, "coordination", envelope)
    [content] = result.content
    if result.is_error:
        raise Problem.model_validate_json(content.text).as_error()
    return json.loads(content.text)


def by_command(environment, options, envelope):
    """A command line has no place for an envelope's other members, so they go among the arguments."""
    others = {
        name: value for name, value in envelope.items() if name not in ("operation", "arguments", "requestId")
    }
    words = [envelope["operation"], json.dumps(envelope["arguments"] | others)]
    words += [envelope["requestId"]] if "requestId" in envelope else []
    result = CliRunner().invoke(
        main, ["coordination", *options, "--", *words], env=environment, catch_exceptions=False
    )
    if result.exit_code == 0:
        return json.loads(result.stdout)
    detail, code = re.fullmatch(r"Error: (.*) \((\w+)\)\n", result.stderr).groups()
    raise Problem(title="", status=0, code=code, detail=detail).as_error()
