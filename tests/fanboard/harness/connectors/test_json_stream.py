import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fanboard.harness.connectors import json_stream
from fanboard.harness.connectors.json_stream import Clipped, JsonStream, fields

TEXT = st.text(st.sampled_from('ab"\\{}[],: \n\x00é€😀\ufeff'), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc") | TEXT, inner, max_size=3)
    ),
    max_leaves=12,
)
SHAPE = fields("a", b=fields("a", "c"))


def stream(source, size):
    return JsonStream(source[at : at + size] for at in range(0, len(source), size))


def pruned(value, shape):
    if isinstance(value, dict):
        return {key: pruned(member, shape[key]) for key, member in value.items() if key in shape}
    return [pruned(item, shape) for item in value] if isinstance(value, list) else value


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(VALUES, VALUES, st.integers(1, 9), st.booleans(), st.sampled_from([None, 2]))
def test_agrees_with_the_standard_parser_wherever_chunks_end(kept, skipped, size, as_ascii, indent):
    value = {"skipped": skipped, "b": kept, "a": kept}
    source = json.dumps(value, ensure_ascii=as_ascii, indent=indent).encode()
    assert stream(source, size).read(SHAPE) == pruned(value, SHAPE)


def test_json_cut_anywhere_is_refused():
    source = rb'{"x": [1, {"y": "\"]"}], "a": "\\", "b": {"c": 12}}'
    for end in range(len(source)):
        with pytest.raises(ValueError, match="ends early"):
            stream(source[:end], 4).read(SHAPE)


@pytest.mark.parametrize("limit", range(1024, 1030))
def test_long_string_is_clipped_between_escapes_and_the_rest_is_read(monkeypatch, limit):
    monkeypatch.setattr(json_stream, "MAX_STRING_BYTES", limit)
    value = stream(json.dumps({"a": "é" * 1000, "b": "after"}).encode(), 100).read(SHAPE)
    assert value == {"a": "é" * (limit // 6), "b": "after"}
    assert isinstance(value["a"], Clipped)


def test_value_with_endless_parts_is_refused(monkeypatch):
    monkeypatch.setattr(json_stream, "_BYTES_PER_VALUE", 100_000)
    with pytest.raises(ValueError, match="too many parts"):
        JsonStream(iter(lambda: b"[{},{},{},", None)).read(SHAPE)
