"""`fanboard doctor`."""

import sys

import click

from fanboard.cli.output import json_option, say, say_json


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check each part, and say how to mend what fails.

    It examines the local stack, or whatever FANBOARD_DATABASE_URL, FANBOARD_REDIS_URL and FANBOARD_URL
    name. It makes one call to the model, and stores nothing.
    """
    from fanboard.doctor.examination import findings

    found = []
    for finding in findings():
        found.append(finding)
        if not as_json:
            say(f"{finding.status:9}{finding.check:22}{finding.detail}")
            if finding.remedy:
                say(f"{'':31}{finding.remedy}")
    healthy = all(finding.status != "failed" for finding in found)
    if as_json:
        say_json({"ok": healthy, "checks": found})
    sys.exit(0 if healthy else 1)
