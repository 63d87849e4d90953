"""Builds protosmith-runtime. The full distribution's setup.py calls these functions too."""

import os
import sys
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_py import build_py

LEFT_OUT = ["_cli", "_tensorflow_classes", "generator"]


def packages(folder: str, name: str) -> list[str]:
    """A folder and all below it, installed as the package `name`."""
    return [name, *(f"{name}.{child}" for child in find_packages(folder))]


def native_engine(folder: str) -> Extension:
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
        "protosmith._native",
        sources=files("*.c"),
        include_dirs=[folder],
        depends=files("*.h"),
        extra_compile_args=flags,
        # Without a compiler, the install goes on with the Python engine.
        optional=True,
    )


class BuildWithStandIns(build_py):
    """Adds left_out.py. In the package's folder, it would shadow an editable install."""

    def find_package_modules(
        self, package: str, package_dir: str
    ) -> list[tuple[str, str, str]]:
        modules = super().find_package_modules(package, package_dir)
        if package == "protosmith":
            modules += [(package, name, "left_out.py") for name in LEFT_OUT]
        return modules


if __name__ == "__main__":
    setup(
        packages=[*packages("protosmith", "protosmith"), "pytest_protosmith"],
        package_data={"protosmith": ["py.typed"]},
        ext_modules=[native_engine("native")],
        cmdclass={"build_py": BuildWithStandIns},
    )
