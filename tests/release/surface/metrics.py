"""The metrics, with their labels and the values that alerts select by."""

from prometheus_client.parser import text_string_to_metric_families

from fanboard.client import Client
from tests.stack import bearer


def read(stack):
    key = stack.new_tenant().api_key
    with Client(stack.url, key) as client, bearer(stack.url, key) as http:
        root = client.create_session()
        root.spawn_task("Form a group")
        root.share("FACT", "lex.py:41 strips tabs")  # A tenant's metrics start with its first bill.
        page = http.get("/metrics").text
    found = {}
    for family in text_string_to_metric_families(page):
        for sample in family.samples:
            found[sample.name] = {"type": family.type, "labels": sorted(sample.labels)}
            for label in sorted(sample.labels.keys() - {"tenant", "le"}):
                values = found.setdefault(f"{sample.name} > {label}", {"values": []})["values"]
                values[:] = sorted({*values, sample.labels[label]})
    return found
