import pytest

from tests.groups import form_group
from tests.stack import bearer


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"type": "x"', 422, "not valid JSON"),
        (b"\xff\xfe\xfd", 422, "not valid JSON"),
        (b"[]", 422, "must be a JSON object"),
        (b'{"type": 7}', 422, "type: Input should be a valid string"),
        (b'{"type": "x", "dato": {}}', 422, "dato"),
        (b'{"type": "a\\u0000"}', 422, "NUL"),
        (b'{"type": "x", "data": {"a\\u0000": 1}}', 422, "NUL"),
        (b'{"type": "x", "data": {"a": "\\ud800"}}', 422, "lone surrogate"),
        (b'{"type": "x", "\\ud800": 1}', 422, "unicode"),
        (b'{"type": "x", "data": {"a": NaN}}', 422, "NaN"),
        (b'{"type": "x", "data": {"a": 1e999}}', 422, "not finite"),
        (b'{"type": "x", "data": {"a": ' + b"9" * 5000 + b"}}", 422, "digits"),
        (b'{"type": "x", "data": {"a": ' + b"[" * 100 + b"]" * 100 + b"}}", 422, "nested"),
        (b"[" * 200_000, 422, "nested"),
        (b'{"type": "' + b"x" * 10_000_000 + b'"}', 413, "1,048,576 bytes"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_body_gets_a_problem_that_names_the_cause(client, http, body, status, cause):
    reply = http.post(f"/v1/sessions/{client.create_session().id}/events", content=body)

    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert cause in reply.json()["detail"]


def test_body_of_unstated_length_is_cut_off_too(http):
    assert http.post("/v1/sessions", content=(b" " * 65_536 for _ in range(40))).status_code == 413


def test_byte_order_mark_and_an_empty_body_are_fine(http):
    assert http.post("/v1/sessions", content=b'\xef\xbb\xbf{"title": "t"}').json()["title"] == "t"
    assert http.post("/v1/sessions").status_code == 200


def test_no_depth_of_nesting_in_a_note_is_a_fault_of_the_service(client, http):
    _, worker = form_group(client, 1)

    for depth in (100, *range(900, 1010, 5)):
        body = '{"notes": [{"type": "FACT", "content": ' + "[" * depth + "]" * depth + "}]}"
        reply = http.post(f"/v1/sessions/{worker.id}/tools/share_note", content=body)
        assert "malformed" in reply.text if reply.is_success else "nested" in reply.text


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"notes": []},
        {"notes": [{}] * 21},
        *({"notes": [{}], "ttl_seconds": ttl} for ttl in (0, 3601, True)),
    ],
)
def test_share_outside_its_limits_is_refused_whole(client, http, arguments):
    _, worker = form_group(client, 1)

    assert http.post(f"/v1/sessions/{worker.id}/tools/share_note", json=arguments).json()["code"] == "invalid"


def test_wrong_addresses_and_credentials_get_problems_too(stack, client, http):
    session = client.create_session()

    assert http.get("/v1/sessions/nonsense").json()["code"] == http.get("/v2").json()["code"] == "not_found"
    assert http.post(f"/v1/sessions/{session.id}/tools/rm").json()["code"] == "forbidden"
    assert http.put("/v1/sessions").status_code == 405
    assert http.get(f"/v1/sessions/{session.id}/events?after=x").json()["code"] == "invalid"
    with bearer(stack.url, "fbk_wrong") as stranger:
        assert stranger.get(f"/v1/sessions/{session.id}").json()["code"] == "unauthorized"


def test_tool_that_is_not_in_the_list_is_forbidden_whatever_its_arguments(client, http):
    solo = client.create_session()

    for tool in ("share_note", "worker_complete"):
        assert http.post(f"/v1/sessions/{solo.id}/tools/{tool}", json={}).status_code == 403


def test_null_reads_as_left_out_and_a_long_wait_is_no_error(client):
    root = client.create_session()

    task = root.call_tool("spawn_task", {"goal": "g", "max_attempts": None, "verifier": None})
    root.cancel_task(task["task_id"])

    assert root.call_tool("wait_tasks", {"wait_seconds": 600})["tasks"][0]["max_attempts"] == 3
