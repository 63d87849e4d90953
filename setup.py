"""What pyproject.toml cannot say: what is found on disk, or shared with the runtime.

The two distributions share no file. A wheel of this one has its copy of the runtime
under protosmith_bundled/, and a .pth file puts that folder after site-packages.
"""

import runpy
import sys
import tomllib
from pathlib import Path

from setuptools import setup

BUNDLED = "protosmith_bundled"
EDITABLE = "editable_wheel" in sys.argv

build = runpy.run_path("runtime/setup.py")
packages, native_engine = build["packages"], build["native_engine"]
runtime = tomllib.loads(Path("runtime/pyproject.toml").read_text("utf-8"))["project"]


class BuildWithPathFile(build["FreshBuild"]):
    def run(self) -> None:
        super().run()
        if EDITABLE:
            # An editable wheel takes nothing from the build folder.
            folder = self.get_finalized_command("install").install_lib
            name, path = "protosmith_generator.pth", str(Path("generator").resolve())
        else:
            folder, name, path = self.build_lib, f"{BUNDLED}.pth", BUNDLED
        Path(folder, name).write_text(f"{path}\n", "locale")


if EDITABLE:
    # setuptools writes a plain path, which editors can follow, only for a single root.
    layout = {
        "package_dir": {"": "runtime"},
        "packages": ["protosmith", "pytest_protosmith"],
        "ext_modules": [native_engine("runtime/native", "protosmith")],
    }
else:
    layout = {
        "package_dir": {
            BUNDLED: "runtime",
            "protosmith_generator": "generator/protosmith_generator",
            "protosmith_generator.templates": "templates",
        },
        "packages": [
            *packages("runtime/protosmith", f"{BUNDLED}.protosmith"),
            f"{BUNDLED}.pytest_protosmith",
            *packages("generator/protosmith_generator", "protosmith_generator"),
            "protosmith_generator.templates",
        ],
        "ext_modules": [native_engine("runtime/native", f"{BUNDLED}.protosmith")],
    }

setup(
    **layout,
    version=build["version"]("runtime/protosmith"),
    cmdclass={"build_py": BuildWithPathFile},
    extras_require={
        **runtime["optional-dependencies"],
        "migrate": ["libcst>=1.8.6"],
        "watch": ["watchfiles>=0.21"],
    },
)
