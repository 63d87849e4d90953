from types import SimpleNamespace

import pytest

from .stubs import SERVICE, generate, generate_googles, imported


@pytest.fixture(autouse=True)
def programs_import_from_their_folder(monkeypatch):
    """The sanitized run turns that off, so that the checkout cannot hide its engine."""
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)


@pytest.fixture(scope="session")
def stub_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stubs")
    generate(SERVICE, folder / "echo_api", "--views")
    generate_googles(SERVICE, folder)
    return folder


def together(modules):
    return SimpleNamespace(**{k: v for m in modules for k, v in vars(m).items()})


@pytest.fixture(scope="session")
def api(stub_folder):
    """Our messages, views and stubs for the Echo service."""
    names = [f"echo_api.ecosystem_echo_{kind}" for kind in ("pb", "view", "grpc")]
    return together(imported(stub_folder, *names))


@pytest.fixture(scope="session")
def google(stub_folder):
    """Google's, for the same schema."""
    names = "ecosystem_echo_pb2", "ecosystem_echo_pb2_grpc"
    return together(imported(stub_folder, *names))
