"""What pyproject.toml cannot say: the packages and C files, found on disk."""

import sys
from pathlib import Path

from setuptools import Extension, find_packages, setup


def packages(folder: str, name: str) -> list[str]:
    return [name, *(f"{name}.{child}" for child in find_packages(folder))]


def native_files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("runtime/native").rglob(pattern))


setup(
    packages=[
        *packages("runtime/protosmith", "protosmith"),
        *packages("cli", "protosmith._cli"),
        *packages("generator", "protosmith.generator"),
        *packages("generated", "protosmith._tensorflow_classes"),
        "protosmith.templates",
        "pytest_protosmith",
    ],
    ext_modules=[
        # Optional: without a compiler, the install goes on with the Python engine.
        Extension(
            "protosmith._native",
            sources=native_files("*.c"),
            include_dirs=["runtime/native"],
            depends=native_files("*.h"),
            # Calls into Python are most of the work, and this saves each one a jump.
            extra_compile_args=["-fno-plt"] if sys.platform == "linux" else [],
            optional=True,
        )
    ],
)
