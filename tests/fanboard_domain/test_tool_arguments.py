import json

import pytest

from fanboard_domain.tool_arguments import clean_arguments

ID = "5d0c7e52-91b4-4c1f-8a37-6f2e0b9d4a11"
NOTE = {"type": "FACT", "content": "[1, 2] is sorted twice"}
REF = {"kind": "event", "session_id": ID, "event_id": 3}
ARTIFACT = {"kind": "artifact", "artifact_id": "a1"}
NO_REF = {"kind": "event", "session_id": "", "event_id": 0, "artifact_id": ""}


@pytest.mark.parametrize(
    ("tool", "written", "clean"),
    [
        ("share_note", {"notes": json.dumps(json.dumps([NOTE]))}, {"notes": [NOTE]}),
        ("share_note", {"notes": [json.dumps(NOTE)], "ttl_seconds": "null"}, {"notes": [NOTE]}),
        ("share_note", {"notes": NOTE | {"ref": json.dumps(REF)}}, {"notes": [NOTE | {"ref": REF}]}),
        ("share_note", NOTE | {"ttl_seconds": 9}, {"notes": [NOTE], "ttl_seconds": 9}),
        ("share_note", {"notes": [NOTE | {"ref": NO_REF, "key": "", "corrects": 0}]}, {"notes": [NOTE]}),
        ("share_note", {"notes": [NOTE | {"ref": NO_REF | ARTIFACT}]}, {"notes": [NOTE | {"ref": ARTIFACT}]}),
        ("share_note", {"notes": [NOTE | {"ref": "None", "key": "null"}]}, {"notes": [NOTE]}),
        ("share_note", {"notes": '[{"content": "a\nb"}]'}, {"notes": [{"content": "a\nb"}]}),
        ("read_board", {"types": "fact, Fail", "query": 404}, {"types": ["FACT", "FAIL"], "query": "404"}),
        ("read_board", {"types": "['FACT']", "cursor": "None"}, {"types": ["FACT"]}),
        ("read_board", {"types": [""], "query": "null"}, {"query": "null"}),
        ("spawn_task", {"goal": "g", "agent_type": " ", "context": "", "parents": "[]"}, {"goal": "g"}),
        ("spawn_task", {"goal": ["a"], "parents": ID}, {"goal": '["a"]', "parents": [ID]}),
        ("list_tasks", {"status": "Done", "task_id": "", "after": 0}, {"status": "done", "after": 0}),
        (
            "worker_complete",
            {"summary": "{}", "metadata": '{"a": ""}'},
            {"summary": "{}", "metadata": {"a": ""}},
        ),
        ("coordination", {"arguments": '{"cursor": ""}'}, {"arguments": {"cursor": ""}}),
    ],
)
def test_what_has_one_reading_is_mended(tool, written, clean):
    assert clean_arguments(tool, written) == clean


@pytest.mark.parametrize(
    ("tool", "written"),
    [
        ("share_note", {"notes": '[{"type": "FACT", "cont'}),
        ("share_note", {"notes": [NOTE | {"ref": {"kind": "event", "event_id": 3}}], "ttl_seconds": 0}),
        ("spawn_task", {"goal": "", "gaol": "", "verifier": False}),
        ("nonsense", {"notes": "[]"}),
    ],
)
def test_the_rest_is_left_for_the_operation_to_refuse(tool, written):
    assert clean_arguments(tool, written) == written
