"""Schemathesis calls examples/library as its OpenAPI document says, and as it forbids."""

import subprocess
import sys

import pytest

from .test_library import library as library

pytestmark = [pytest.mark.slow, pytest.mark.once]


def test_schemathesis_finds_no_fault(library, tmp_path):
    checks = [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_schema_conformance",
    ]
    command = [sys.executable, "-m", "schemathesis.cli", "run", "--seed=1"]
    command += ["--max-examples=20", "--phases=coverage,fuzzing"]
    command += [f"--checks={','.join(checks)}", f"{library.url}/openapi.json"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0 and "Tested: 5" in done.stdout, done.stdout
