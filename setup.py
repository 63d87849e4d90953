"""What pyproject.toml cannot say: what is found on disk, or shared with the runtime."""

import runpy
import tomllib
from pathlib import Path

from setuptools import setup

build = runpy.run_path("runtime/setup.py")
packages, native_engine = build["packages"], build["native_engine"]
runtime = tomllib.loads(Path("runtime/pyproject.toml").read_text("utf-8"))["project"]

setup(
    packages=[
        *packages("runtime/protosmith", "protosmith"),
        *packages("generator/protosmith_generator", "protosmith_generator"),
        "protosmith_generator.templates",
        "pytest_protosmith",
    ],
    ext_modules=[native_engine("runtime/native")],
    extras_require={
        **runtime["optional-dependencies"],
        "watch": ["watchfiles"],
    },
)
