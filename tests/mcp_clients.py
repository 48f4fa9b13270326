"""The official SDK's client, made to block."""

from contextlib import contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


class Connected:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def call(self, name, arguments=None):
        return self._portal.call(self._client.call_tool, name, arguments or {})


@contextmanager
def over_http(url, headers):
    http = httpx2.AsyncClient(headers=headers, timeout=60, verify=False, trust_env=False)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(http),
        portal.wrap_async_context_manager(Client(streamable_http_client(url, http_client=http))) as client,
    ):
        yield Connected(portal, client)


@contextmanager
def over_stdio(command, environment, folder):
    server = StdioServerParameters(command=command[0], args=list(command[1:]), env=environment)
    with (
        (folder / "mcp.log").open("w") as log,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(stdio_client(server, log))) as client,
    ):
        yield Connected(portal, client)
