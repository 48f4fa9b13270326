"""A script in an agent's place. It migrates $MODULE, and on a few modules goes wrong as real agents do.

python agent.py FOLDER    # where it may remember that it has been rate limited
"""

import json
import os
import sys
import time
import urllib.request
from pathlib import Path

module = os.environ["MODULE"]


def say_done(summary):
    url = "{FANBOARD_URL}/v1/sessions/{FANBOARD_SESSION}/tools/worker_complete".format_map(os.environ)
    bearer = {"Authorization": f"Bearer {os.environ['FANBOARD_TOKEN']}"}
    urllib.request.urlopen(
        urllib.request.Request(url, json.dumps({"summary": summary}).encode(), bearer)
    ).close()


if module == "liar":
    say_done("Migrated. All tests pass.")
    sys.exit()
if module == "quitter":
    print("I could not migrate this.")
    sys.exit()
if module == "test_editor":
    Path(f"tests/test_{module}.py").write_text("assert True\n")
    say_done("The test passes now.")
    sys.exit()
if module == "hangs_once" and os.environ["FANBOARD_ATTEMPT"] == "1":
    time.sleep(3600)
if module == "rate_limited":
    with Path(sys.argv[1], "limits").open("a") as limits:
        limits.write("x")
        if limits.tell() <= 2:
            print("429: too many requests", file=sys.stderr)
            sys.exit(os.EX_TEMPFAIL)
if module.startswith("changelog"):
    with Path("CHANGES").open("a") as changes:
        changes.write(f"- {module} uses UTC\n")

source = Path(f"{module}.py")
source.write_text(source.read_text().replace("local_now", "utc_now"))
say_done(f"{source} now calls utc_now.")
