from click.testing import CliRunner

from fanboard.cli import main

RETITLE = "\x1b]0;mine\x07"
SPELT_OUT = r"\x1b]0;mine\x07"


def test_escape_codes_in_an_error_of_fanboard_s_are_spelt_out(tmp_path):
    file = tmp_path / RETITLE
    file.write_text("SELECT 1;")
    done = CliRunner().invoke(main, ["restore", str(file)], color=True)
    assert done.exit_code == 1
    assert f"{SPELT_OUT} is not a backup" in done.stderr


def test_escape_codes_in_a_usage_error_are_spelt_out():
    done = CliRunner().invoke(main, ["status", RETITLE], color=True)
    assert done.exit_code == 2
    assert SPELT_OUT in done.stderr
    assert "\x1b" not in done.stderr
