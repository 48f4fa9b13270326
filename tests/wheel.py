"""Fanboard as a user gets it: built into a wheel, and installed where the checkout cannot be imported."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.stack import ROOT


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="session")
def installed(tmp_path_factory, wheel):
    """The `bin` folder of a new environment that has the wheel, and borrows this one's dependencies."""
    return install(wheel, tmp_path_factory.mktemp("installed"))


def copy_source(names, folder):
    """Without bytecode, whose temporary files other processes may rename during the copy."""
    folder.mkdir()
    for name in names:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=lambda *_: ["__pycache__"])
        else:
            shutil.copy(ROOT / name, folder)


def install(source, folder):
    """`source` is anything that pip takes. It is built, if need be, with this environment's tools."""
    venv.create(folder, symlinks=True)
    # Python reads no .pth file in a folder that one names, so the editable link to the checkout stays out.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    pip = [sys.executable, "-m", "pip", "--python", folder, "--disable-pip-version-check", "install"]
    alone = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-compile"]
    subprocess.run([*pip, *alone, source], cwd=folder, check=True)
    return folder / "bin"
