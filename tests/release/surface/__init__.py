"""What users can rely on, in parts. Each part is read the same way from a release and from today's code.

A part maps a name, such as `POST /v1/sessions > body > title`, to its traits.
`rules` says how they may change.
"""

from tests.release.surface import commands, mcp_tools, metrics, migrations, names, routes, worker

PARTS = {
    "routes": routes.read,
    "mcp_tools": mcp_tools.read,
    "commands": commands.read,
    "metrics": metrics.read,
    "worker": worker.read,
    "migrations": migrations.read,
    "names": names.read,
}
