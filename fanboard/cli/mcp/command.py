"""`fanboard mcp`."""

import click

from fanboard.cli.ledger.access import tenant_option


@click.command()
@tenant_option
@click.option("--claude-code", is_flag=True, hidden=True, help="For `fanboard setup claude-code` alone.")
@click.option("--text-only", is_flag=True, help="Give each result once, without structured content.")
def mcp(tenant: str | None, claude_code: bool, text_only: bool) -> None:
    """Serve MCP over standard input and output.

    With FANBOARD_TOKEN it gives that session's tools, and otherwise the ledger's.
    """
    from fanboard.cli.mcp.stdio import serve

    serve(tenant, claude_code=claude_code, text_only=text_only)
