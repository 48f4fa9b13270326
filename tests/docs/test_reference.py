import re

import pytest

from fanboard_domain.errors import FanboardError
from tests.docs.pages import REFERENCE, ROOT
from tests.docs.reference import PARTS, regenerated

VARIABLE = re.compile(r"\bFANBOARD_[A-Z_]*[A-Z]\b")


@pytest.mark.parametrize("name", PARTS)
def test_reference_page_agrees_with_the_code(name):
    assert (REFERENCE / name).read_text() == regenerated(name), "Run `make docs`, and commit the result."


def test_settings_page_names_every_variable_that_the_source_does():
    packages = ("fanboard", "fanboard_domain", "store", "tasks", "verifier")
    source = "".join(path.read_text() for package in packages for path in (ROOT / package).rglob("*.py"))
    page = (REFERENCE / "settings.md").read_text()
    assert set(VARIABLE.findall(source)) - set(VARIABLE.findall(page)) == set()


def test_api_page_lists_every_error_with_its_status():
    listed = re.findall(r"^\| `(\w+)` \| (\d{3}) \|", (REFERENCE / "api.md").read_text(), re.MULTILINE)
    kinds = [FanboardError, *FanboardError.__subclasses__()]
    assert set(listed) == {(kind.code, str(kind.status)) for kind in kinds}
