import os

import pytest

from fanboard_domain.errors import Invalid
from fanboard_domain.settings import Settings


def test_board_defaults_are_the_contracts():
    defaults = Settings.read(os.environ).board.model_dump().values()

    assert list(defaults) == [600, 1200, 1500, 300, 2, 300, "fixed", 100_000, 90, 7]


def test_board_settings_are_read_under_both_prefixes(monkeypatch):
    monkeypatch.setenv("SUROGATES_BOARD_CLAIM_TTL_SECONDS", " 10 ")
    monkeypatch.setenv("FANBOARD_BOARD_CLAIM_TTL_SECONDS", "")
    monkeypatch.setenv("SUROGATES_BOARD_DELTA_MAX_CHARS", "100")
    monkeypatch.setenv("FANBOARD_BOARD_DELTA_MAX_CHARS", "200")

    board = Settings.read(os.environ).board

    assert (board.claim_ttl_seconds, board.delta_max_chars) == (10, 200)


def test_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("FANBOARD_BOARD_MAX_NOTES_PER_GROUP", "many")

    with pytest.raises(Invalid, match="FANBOARD_BOARD_MAX_NOTES_PER_GROUP"):
        Settings.read(os.environ)


def test_spaces_and_a_cr_around_a_setting_are_dropped():
    typed = {
        "SUMMARY_MODEL": "openai/a \r",
        "SUMMARY_API_KEY": "k\r",
        "LOG_LEVEL": "INFO\r",
        "MODEL_SLOTS": "\r",
    }
    settings = Settings.read({f"FANBOARD_{name}": value for name, value in typed.items()})

    assert (settings.summary_model, settings.summary_api_key.get_secret_value()) == ("openai/a", "k")
    assert (settings.log_level, settings.model_slots) == ("info", 64)


def test_local_model_other_than_the_gate_is_refused_with_the_remedy():
    settings = Settings.read({"FANBOARD_SUMMARY_MODEL": "local/some/model"})

    with pytest.raises(Invalid, match=r"cannot run local/some/model.*Ollama"):
        settings.require_model()
