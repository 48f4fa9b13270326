"""Routes, with their parameters, bodies, answers and codes."""

from tests.release.surface.schemas import answer, argument
from tests.stack import bearer

_OPEN = ["/healthz", "/readyz", "/metrics", "/openapi.json", "/ui/"]


def read(stack):
    with bearer(stack.url, "none") as http:
        del http.headers["Authorization"]
        found = {f"GET {path}": {"status": http.get(path).status_code} for path in _OPEN}
        document = http.get("/openapi.json").json()
    for path, methods in document["paths"].items():
        if "/page/" not in path:  # The manual says that these may change with the dashboard.
            for method, route in methods.items():
                found |= _route(f"{method.upper()} {path}", route, document)
    return found


def _route(name, route, document):
    responses = route["responses"]
    found = {name: {"id": route["operationId"], "statuses": sorted(responses)}}
    for each in route.get("parameters", ()):
        parameter = f"{name} > {each['in']} {each['name']}"
        found |= argument(parameter, each["schema"], document, required=each.get("required", False))
    for body in route.get("requestBody", {}).get("content", {}).values():
        found |= argument(f"{name} > body", body["schema"], document)
    for status, response in responses.items():
        for media_type, content in response.get("content", {}).items():
            if status < "400":
                found |= answer(f"{name} > {status}", content["schema"], document)
            else:
                found[f"refusal {status}"] = {"code": response["description"], "media_type": media_type}
                found |= answer("problem", content["schema"], document)
    return found
