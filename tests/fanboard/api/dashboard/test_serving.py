import pytest

from tests.groups import form_group


@pytest.mark.parametrize("path", ["/", "/ui"])
def test_bare_addresses_lead_to_the_page(http, path):
    assert http.get(path).headers["location"] == "/ui/"


@pytest.mark.parametrize("path", ["/ui/", "/ui/boards/1", "/ui/static/js/main.js"])
def test_every_file_comes_under_the_strict_policy(http, path):
    response = http.get(path)

    policy = response.headers["content-security-policy"]
    assert response.status_code == 200
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert "set-cookie" not in response.headers


@pytest.mark.parametrize("name", ["missing.js", "%2e%2e/__init__.py", "%00"])
def test_only_the_pages_own_files_are_served(http, name):
    assert http.get(f"/ui/static/{name}").status_code == 404


def test_another_site_gets_no_leave_to_send_a_key(http):
    asking = {"Origin": "https://elsewhere.example", "Access-Control-Request-Method": "POST"}

    assert "access-control-allow-origin" not in http.options("/v1/sessions", headers=asking).headers


def test_the_pages_reads_need_a_key_of_the_tenant(stack, client, http):
    root, _ = form_group(client, 1)
    sheets = [f"/v1/sessions/{root.id}/page/{name}" for name in ("board", "work")]
    token = {"Authorization": f"Bearer {root.create_token()}"}
    stranger = {"Authorization": f"Bearer {stack.new_tenant().api_key}"}

    for path in [*sheets, "/v1/page/health", "/v1/page/fanouts"]:
        assert http.get(path, headers=token).status_code == 403
    for path in sheets:
        assert http.get(path, headers=stranger).status_code == 404
    assert http.get("/v1/page/fanouts", headers=stranger).json()["items"] == []
