"""Builds protosmith-runtime. The full distribution's setup.py calls these functions too."""

import os
import re
import shutil
import sys
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_py import build_py


class FreshBuild(build_py):
    """setuptools would put in the wheel all that an earlier commit left in build/."""

    def run(self) -> None:
        base = Path(self.get_finalized_command("build").build_base)
        if Path(self.build_lib).parent == base:
            shutil.rmtree(self.build_lib, ignore_errors=True)
        super().run()


def packages(folder: str, name: str) -> list[str]:
    """A folder and all below it, installed as the package `name`."""
    return [name, *(f"{name}.{child}" for child in find_packages(folder))]


def version(folder: str) -> str:
    source = Path(folder, "__init__.py").read_text("utf-8")
    return re.findall(r'^__version__ = "(.+)"', source, re.MULTILINE)[0]


def native_engine(folder: str, package: str) -> Extension:
    def files(pattern: str) -> list[str]:
        return sorted(path.as_posix() for path in Path(folder).rglob(pattern))

    flags = []
    if sys.platform == "linux":
        # Calls into Python are most of the work, and this saves each one a jump.
        flags.append("-fno-plt")
    if sys.platform == "win32":
        # Threads count on `volatile` to order memory, which on Arm it does only with this.
        flags.append("/volatile:ms")
    elif "CFLAGS" not in os.environ:
        # Python's own flags ask for debug symbols, five times the size of the code.
        flags.append("-g0")
    return Extension(
        f"{package}._native",
        sources=files("*.c"),
        include_dirs=[folder],
        depends=files("*.h"),
        extra_compile_args=flags,
        # Without a compiler, the install goes on with the Python engine.
        optional=True,
    )


if __name__ == "__main__":
    setup(
        version=version("protosmith"),
        packages=[*packages("protosmith", "protosmith"), "pytest_protosmith"],
        package_data={"protosmith": ["py.typed", "*.pyi"]},
        cmdclass={"build_py": FreshBuild},
        ext_modules=[native_engine("native", "protosmith")],
    )
