"""Installed outside the checkout, in each way that users install, it generates and runs."""

import os
import shutil
import subprocess
import sys

import pytest

from ..support import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.once]

SCHEMA = """
syntax = "proto3";
package shop;
import "google/protobuf/timestamp.proto";
message Order { string id = 1; google.protobuf.Timestamp placed = 2; }
service Orders { rpc Place(Order) returns (Order); }
"""
PROGRAM = """
import protosmith, protosmith.reflect, protosmith.stream, protosmith.tfrecord
from myapp.gen.shop import order_grpc, order_view
from myapp.gen.shop.order_pb import Order

order = Order.from_json('{"id": "7", "placed": "2001-02-03T04:05:06Z"}')
assert Order.decode(order.encode()).placed.to_datetime().year == 2001
print(protosmith.ENGINE, protosmith.__file__)
"""


def run(*command, cwd=None, **variables):
    env = {k: v for k, v in os.environ.items() if k != "PROTOSMITH_ENGINE"} | variables
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the files that git would commit, and nothing that was built."""
    folder = tmp_path_factory.mktemp("checkout")
    listing = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def built(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "-o", folder, checkout)
    return folder


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("an environment")
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


@pytest.mark.parametrize("way", ["wheel", "sdist", "git", "no compiler"])
def test_install_generate_and_import(way, checkout, built, scripts, tmp_path):
    source = next(built.glob("*.whl" if way == "wheel" else "*.tar.gz"))
    source = f"git+{checkout.as_uri()}" if way == "git" else source
    compiler = {"CC": "no-such-compiler"} if way == "no compiler" else {}
    pip = [scripts / "python", "-m", "pip"]
    run(*pip, "uninstall", "-y", "protosmith")
    pins = ["-c", ROOT / "requirements-dev.txt"]
    run(*pip, "install", "--no-cache-dir", *pins, source, **compiler)

    (tmp_path / "proto/shop").mkdir(parents=True)
    (tmp_path / "proto/shop/order.proto").write_text(SCHEMA)
    options = ["--out", "myapp/gen", "--views", "--grpc"]
    said = run(scripts / "protosmith", "generate", "proto", *options, cwd=tmp_path)
    engine, path = run(scripts / "python", "-c", PROGRAM, cwd=tmp_path).split(" ", 1)

    assert engine == ("python" if compiler else "native")
    assert path.startswith(str(scripts.parent))
    assert engine in run(scripts / "protosmith", "--version").lower()
    assert ("native engine" in said) == bool(compiler)
    (tmp_path / "order.json").write_text('{"id": "7"}')
    convert = ["convert", "order.json", "--type", "Order", "--to", "text"]
    assert run(scripts / "protosmith", *convert, cwd=tmp_path) == 'id: "7"\n'
