import shutil
import sys

import pytest

from .helpers import prepare


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """A project with Google's modules and ours, which this process can import."""
    folder = tmp_path_factory.mktemp("prepared")
    prepare(folder)
    sys.path.insert(0, str(folder))
    yield folder
    sys.path.remove(str(folder))


@pytest.fixture(autouse=True)
def project(prepared, tmp_path, tmp_path_factory, monkeypatch):
    """Every test runs in a copy of that project."""
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    return tmp_path
