"""The migrations. A file holds its id, so its digest covers that too."""

from hashlib import sha256

from tests.stack import ROOT


def read(stack):
    files = sorted(ROOT.glob("store/migrations/versions/[0-9]*.py"))
    return {file.name: {"sha256": sha256(file.read_bytes()).hexdigest()} for file in files}
