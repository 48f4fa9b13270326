"""What the stories of rolling boards share."""

import re

from tests.groups import admitted


def rolling_group(client, *goals, topic=None, title="Nightly"):
    root = client.create_session(title, board={"mode": "rolling", "topic": topic})
    return root, *(client.session(root.spawn_worker(goal)) for goal in goals)


def flood(writer, count, first=0, kind="FACT"):
    """Notes that bear on no one's work, and differ in a number."""
    for start in range(first, first + count, 20):
        numbers = range(start, min(start + 20, first + count))
        notes = [
            {
                "type": kind,
                "content": f"shop/part{n}.py keeps its cache for {n} seconds, by default and in every mode",
            }
            for n in numbers
        ]
        assert not writer.share_note(notes).rejected


def grounded(writer, content, kind="FACT", **more):
    note = {"type": kind, "content": content, "ref": writer.record(f"$ look\n{content}"), **more}
    return admitted(writer.share_note([note]))


def shown(text):
    return [int(note_id) for note_id in re.findall(r"^\[n(\d+) ", text, re.MULTILINE)]
