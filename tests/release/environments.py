"""Virtual environments outside the checkout, and the wheels that go in them."""

import sys
import venv

from ..support import ROOT
from .commands import run

UV = [sys.executable, "-m", "uv"]
PINS = ["--constraint", ROOT / "requirements-dev.txt"]


class Environment:
    def __init__(self, folder, installer="uv"):
        venv.create(folder, symlinks=True)
        self.folder = folder
        self.python = folder / "bin/python"
        self.protosmith = folder / "bin/protosmith"
        self.site = next(folder.glob("lib/*/site-packages"))
        self._installer = installer

    def install(self, *arguments, **variables):
        self._pip("install", "--no-compile", *PINS, *arguments, **variables)
        return self

    def uninstall(self, *names):
        self._pip("uninstall", *names, *["--yes"] * (self._installer == "pip"))

    def borrow(self, folder):
        """Imports from another folder too, after all of its own."""
        (self.site / "zz_borrowed.pth").write_text(f"{folder}\n")
        return self

    def _pip(self, *arguments, **variables):
        python = ["--python", self.python]
        if self._installer == "pip":
            run(sys.executable, "-m", "pip", *python, *arguments, **variables)
        else:
            run(*UV, "pip", *arguments, *python, **variables)


def build(source, folder, *options, **variables):
    """By default the wheel is built from the sdist, which shows that the sdist is whole."""
    command = [sys.executable, "-m", "build", "--no-isolation", "-o", folder]
    run(*command, *options, source, **variables)
    return next(folder.glob("*.whl"))


def sdist_of(wheel):
    return next(wheel.parent.glob("*.tar.gz"))
