"""What `celery -A tasks` finds: the tasks and queues of the running worker, and the service's settings.

It is read in a process of its own, since the app takes its broker from the environment when it is imported.
"""

import json

from tests.release.programs import python
from tests.release.surface.schemas import argument
from tests.stack import ROOT

# Settings are found by their variables, so that it does not matter which module or class holds them.
_PROBE = """
import json
from celery.app.utils import find_app
from pydantic import BaseModel

def descendants(kind):
    return [each for child in kind.__subclasses__() for each in (child, *descendants(child))]

app = find_app("tasks")
worker = app.control.inspect(timeout=60, limit=1)
[tasks], [queues] = worker.registered().values(), worker.active_queues().values()
print(json.dumps({
    "tasks": {task: app.amqp.router.route({}, task)["queue"].name for task in tasks},
    "queues": [queue["name"] for queue in queues],
    "scheduled": [entry["task"] for entry in app.conf.beat_schedule.values()],
    "settings": [
        [field.validation_alias.choices, kind.model_json_schema(by_alias=False)["properties"][name]]
        for kind in descendants(BaseModel)
        for name, field in kind.model_fields.items()
        if str(getattr(field.validation_alias, "choices", [""])[0]).startswith("FANBOARD_")
    ],
}))
"""


def read(stack):
    seen = json.loads(python("-c", _PROBE, env=stack.env | {"PYTHONPATH": str(ROOT)}))
    found = {f"task {task}": {"queue": queue} for task, queue in sorted(seen["tasks"].items())}
    found |= {f"queue {queue}": {} for queue in sorted(seen["queues"])}
    found |= {f"beat runs {task}": {} for task in seen["scheduled"]}
    for variables, schema in seen["settings"]:
        if "$ref" in json.dumps(schema):  # A group of settings, which are listed by themselves.
            continue
        for rank, variable in enumerate(variables):
            found |= argument(f"setting {variable}", schema, schema)
            found[f"setting {variable}"]["gives_way_to"] = variables[:rank]
    return found
