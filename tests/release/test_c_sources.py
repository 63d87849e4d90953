import shutil
import subprocess
import sysconfig

import pytest

from ..support import NATIVE

pytestmark = [pytest.mark.slow, pytest.mark.once]

STRICT = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wvla", "-Werror"]


@pytest.mark.parametrize(
    "compiler", ["gcc", pytest.param("clang", marks=pytest.mark.exhaustive)]
)
@pytest.mark.parametrize("flags", [["-O3"], ["-O1", "-DPROTOSMITH_PLAIN_C"]], ids=str)
def test_it_compiles_without_warnings(compiler, flags, tmp_path):
    """PROTOSMITH_PLAIN_C picks the code that compilers without GNU extensions get."""
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    command = [
        compiler,
        "-c",
        *STRICT,
        *flags,
        f"-I{NATIVE}",
        "-isystem",
        sysconfig.get_path("include"),
    ]
    sources = sorted(NATIVE.rglob("*.c"))
    done = subprocess.run(
        [*command, *sources], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
