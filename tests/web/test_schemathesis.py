"""Schemathesis calls examples/library as its OpenAPI document says, and as it forbids."""

import subprocess
import sys

import httpx2
import pytest

from .test_library import started

pytestmark = [pytest.mark.slow, pytest.mark.once]

CHECKS = [
    "not_a_server_error",
    "negative_data_rejection",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


def test_no_server_error_and_no_invalid_request_accepted(tmp_path):
    token = "Bearer made-up"
    command = [sys.executable, "-m", "schemathesis.cli", "run", "--seed=1"]
    command += ["--max-examples=20", "--phases=coverage,fuzzing", "--mode=all"]
    command += [f"--checks={','.join(CHECKS)}", f"--header=authorization: {token}"]
    with started(LIBRARY_TOKEN="made-up") as library:
        command.append(f"{library.url}/openapi.json")
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, timeout=300
        )
        url, headers = f"{library.url}/v1/books", {"authorization": token}
        books = httpx2.get(url, headers=headers, trust_env=False).json()
        library.process.terminate()
    assert done.returncode == 0 and "Tested: 5" in done.stdout, done.stdout
    # A guard that refused every call would pass the checks too.
    assert len(books) > 1
