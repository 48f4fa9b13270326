import pytest

from fanboard.harness.connectors import find_sessions, load_connector
from fanboard_domain.errors import Invalid, NotFound

KILN = """
from fanboard.harness.connectors import Capabilities, SessionSnapshot, Unsupported

class Kiln:
    provider = "kiln"
    capabilities = Capabilities(activity=False, full_history=False, artifact_content=False)
    def __init__(self, *, text): self.text = text
    def read_session(self, ref): return SessionSnapshot(ref=ref)
    def read_history(self, ref, cursor=None): return Unsupported("Kiln keeps no history.")
"""


@pytest.fixture(autouse=True)
def installed_package(tmp_path, monkeypatch):
    (tmp_path / "kiln_connector.py").write_text(KILN)
    (tmp_path / "kiln-1.dist-info").mkdir()
    (tmp_path / "kiln-1.dist-info" / "METADATA").write_text("Name: kiln\nVersion: 1\n")
    (tmp_path / "kiln-1.dist-info" / "entry_points.txt").write_text(
        "[fanboard.connectors]\nkiln = kiln_connector:Kiln\ngone = no_such_module:Gone\nodd = builtins:dict\n"
    )
    monkeypatch.syspath_prepend(tmp_path)


def test_installed_package_adds_a_provider_whose_sources_are_session_ids():
    connector = load_connector("kiln", text=True)
    assert connector.text is True
    assert [str(ref) for ref in find_sessions(connector, "k-1")] == ["kiln:k-1"]
    assert "cannot list sessions" in str(next(find_sessions(connector)))


def test_unknown_provider_lists_the_known_ones():
    with pytest.raises(NotFound, match=r"amp, claude-code, codex, gone, kiln"):
        load_connector("claude")


@pytest.mark.parametrize(("provider", "cause"), [("gone", "no_such_module"), ("odd", "HarnessConnector")])
def test_broken_package_is_named(provider, cause):
    with pytest.raises(Invalid, match=cause):
        load_connector(provider)
