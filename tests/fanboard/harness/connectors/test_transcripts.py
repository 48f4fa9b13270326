"""What holds for any JSON Lines transcript: growth, damage, size, and the ways that files get saved."""

import json
import tracemalloc

import pytest
import zstandard

from fanboard.harness.connectors import ConnectorError, find_sessions, json_lines, load_connector
from tests.fanboard.harness.transcripts import AT, claude, codex, codex_meta, codex_says, history, write


@pytest.fixture
def connector():
    return load_connector("codex", text=True)


def rollout(path, *texts):
    return write(path / "rollout.jsonl", codex_meta(), *(codex_says("user", text) for text in texts))


@pytest.fixture
def parsed(monkeypatch):
    """The lines that have been parsed."""
    lines, parse = [], json_lines.parse
    monkeypatch.setattr(json_lines, "parse", lambda line: lines.append(line) or parse(line))
    return lines


def test_grown_transcript_is_read_from_where_it_ended(connector, tmp_path, parsed):
    path = rollout(tmp_path, *map(str, range(450)))
    first = history(connector, path)
    assert first.texts == list(map(str, range(450)))
    assert len(first.pages) == 3

    write(path, codex_says("user", "New"), mode="a")
    parsed.clear()
    assert history(load_connector("codex", text=True), path, first.cursor).texts == ["New"]
    assert len(parsed) == 2  # The line that names the session, and the new one.


def test_archive_is_unpacked_once_and_not_again_while_unchanged(connector, tmp_path, monkeypatch):
    archive = tmp_path / "rollout.jsonl.zst"
    archive.write_bytes(zstandard.compress(rollout(tmp_path, *map(str, range(450))).read_bytes()))
    monkeypatch.setattr(json_lines.JsonLines, "skip_to", lambda *_: pytest.fail("unpacked it again"))
    first = history(connector, archive)
    assert len(first.texts) == 450
    assert history(connector, archive, first.cursor).texts == []


@pytest.mark.parametrize("now", [["Six"], ["Uno", "Dos"], ["Uno", "Dos", "Tres"]])
def test_rewritten_transcript_is_read_from_its_start(connector, tmp_path, now):
    cursor = history(connector, rollout(tmp_path, "One", "Two")).cursor
    assert history(connector, rollout(tmp_path, *now), cursor).texts == now


@pytest.mark.parametrize("long_line_bytes", [8, 10_000])
def test_file_cut_at_any_byte_gives_each_message_once(connector, tmp_path, monkeypatch, long_line_bytes):
    monkeypatch.setattr(json_lines, "LONG_LINE_BYTES", long_line_bytes)
    path = rollout(tmp_path, "Één", "Two")
    source = path.read_bytes().replace(rb"\u00c9", "É".encode())
    whole = history(connector, path).artifacts
    for end in range(source.index(b"\n"), source.rindex(b"timestamp")):
        path.write_bytes(source[:end])
        before = history(connector, path)
        path.write_bytes(source)
        after = history(connector, path, before.cursor)
        assert (before.artifacts + after.artifacts, after.warnings) == (whole, [])


def test_half_written_last_line_is_mentioned(connector, tmp_path):
    path = rollout(tmp_path, "One", "Two")
    path.write_bytes(path.read_bytes()[:-9])
    assert history(connector, path).warnings == ["line 3 is not whole, and is left for the next capture"]


def test_damaged_archive_gives_what_came_before_the_damage(connector, tmp_path):
    archive = tmp_path / "rollout.jsonl.zst"
    archive.write_bytes(zstandard.compress(rollout(tmp_path, "One", "x" * 500_000).read_bytes()) + b"damage")
    [ref] = connector.find_sessions(str(archive))
    page = connector.read_history(ref)
    assert page.artifacts[0].text == "One"
    with pytest.raises(ConnectorError, match="cannot be decompressed"):
        connector.read_history(ref, page.next_cursor)


@pytest.mark.parametrize("time", ["2031-03-01 11:30:00+0200", "2031-03-01T09:30:00.000999Z", 1930123800000.0])
def test_times_are_read_in_any_unambiguous_spelling(connector, tmp_path, time):
    path = write(tmp_path / "rollout.jsonl", codex_meta(), codex_says("user", "One", timestamp=time))
    assert history(connector, path).artifacts[0].metadata["sentAt"] == AT


def test_damaged_lines_are_named_and_the_rest_is_read(connector, tmp_path):
    path = rollout(tmp_path, "One")
    with path.open("ab") as file:
        file.write(b'{"type": "resp\n\n[1]\n' + b"[" * 100_000 + b"\n\0\0\0")
    read = history(connector, write(path, codex_says("user", "Two"), mode="a"))
    assert read.texts == ["One", "Two"]
    assert [warning.split()[1] for warning in read.warnings] == ["3", "5", "6"]


@pytest.mark.parametrize("odd", [None, 7, "\ud800", " ", [[]], {"type": []}, 10**400])
def test_members_of_the_wrong_type_do_not_stop_the_reading(tmp_path, odd):
    def spoilt(value):
        if isinstance(value, dict):
            for key, member in value.items():
                yield from (value | {key: other} for other in [odd, *spoilt(member)])
        elif isinstance(value, list):
            yield from ([other] for other in [odd, *spoilt(value[0])])

    said = claude("user", "u", [{"type": "text", "text": "End"}])
    for provider, first, record in [
        ("codex", codex_meta(), codex_says("user", "End")),
        ("claude-code", said, said),
    ]:
        path = write(tmp_path / "odd.jsonl", first, *spoilt(record), record)
        assert history(load_connector(provider, text=True), path).texts[-1] == "End"


def test_nul_is_kept_and_what_is_not_unicode_is_replaced(connector, tmp_path):
    path = rollout(tmp_path, "a\0b", "cut \ud83d", "cafX")
    path.write_bytes(path.read_bytes().replace(b"X", b"\xe9"))
    read = history(connector, path)
    assert read.texts == ["a\0b", "cut \ufffd", "caf\ufffd"]
    assert len(read.warnings) == 2


@pytest.mark.parametrize(
    "save",
    [
        lambda source: b"\xef\xbb\xbf" + source,
        lambda source: source.replace(b"\n", b"\r\n"),
        lambda source: b"\n" + source.replace(b"\n", b"\n \n"),
        bytes.rstrip,
    ],
)
def test_file_as_an_editor_saves_it_gives_the_same_artifacts(connector, tmp_path, save):
    path = rollout(tmp_path, "One", "Two")
    clean = history(connector, path)
    path.write_bytes(save(path.read_bytes()))
    saved = history(connector, path)
    assert (saved.artifacts, saved.warnings) == (clean.artifacts, [])


def test_unreadable_files_are_named_and_the_others_are_found(connector, tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps(codex_meta()) + "\n", encoding="utf-16")
    (tmp_path / "b.jsonl.zst").write_bytes(b"not an archive")
    (tmp_path / "empty.jsonl").touch()
    rollout(tmp_path)
    wide, broken, good = find_sessions(connector, str(tmp_path))
    assert "must be UTF-8" in str(wide)
    assert "b.jsonl.zst cannot be decompressed" in str(broken)
    assert good.session_id == "thread-1"


def test_source_that_holds_no_session_is_an_error(connector, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    other = write(tmp_path / "other.jsonl", claude("user", "u", "Hello"))
    for source, cause in [(None, "no codex transcript"), (str(other), "not a codex"), ("typo", "not a file")]:
        [error] = find_sessions(connector, source)
        assert isinstance(error, ConnectorError)
        assert cause in str(error)


@pytest.mark.parametrize("suffix", [".jsonl", ".jsonl.zst"])
def test_memory_does_not_grow_with_the_file_or_its_longest_line(connector, tmp_path, suffix):
    def output(size):
        return codex("response_item", {"type": "function_call_output", "output": "x" * size})

    shown = codex_says("user", "Beside an image")
    shown["payload"]["content"].insert(0, {"type": "input_image", "image_url": "x" * 24_000_000})
    path = write(
        tmp_path / f"r{suffix}", codex_meta(), *[output(100_000)] * 160, shown, codex_says("user", "End")
    )
    if suffix.endswith(".zst"):
        path.write_bytes(zstandard.compress(path.read_bytes()))
    tracemalloc.start()
    try:
        read = history(connector, path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (read.texts, read.warnings) == (["Beside an image", "End"], [])
    assert peak < 8_000_000


def test_endless_message_is_cut_and_says_so(connector, tmp_path):
    read = history(connector, rollout(tmp_path, "x" * 5_000_000, "End"))
    assert [len(text) for text in read.texts] == [4 * 1024 * 1024, 3]
    assert read.artifacts[0].metadata["truncated"] is True
    assert "only its start" in read.warnings[0]
