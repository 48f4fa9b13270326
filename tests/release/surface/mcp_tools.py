"""The tools that `/mcp` offers to a key, and to a session that has them all."""

from fanboard.client import Client
from tests.release.surface.schemas import argument
from tests.stack import bearer


def read(stack):
    key = stack.new_tenant().api_key
    with Client(stack.url, key) as client:
        lead = client.create_session().delegate_task("Lead", role="orchestrator", wait_seconds=0)
        token = client.session(lead.worker_id).create_token()
    found = {}
    for holder, credential in {"key": key, "token": token}.items():
        for tool in ask(stack, credential, "tools/list")["tools"]:
            found |= argument(f"{holder}: {tool['name']}", tool["inputSchema"], tool["inputSchema"])
    return found


def ask(stack, credential, method, **params):
    """In the version of the protocol that clients of the first release spoke."""
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    with bearer(stack.url, credential) as http:
        return http.post("/mcp", json=request, headers=headers).raise_for_status().json()["result"]
