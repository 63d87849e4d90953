import subprocess
import sys

import pytest
import torch

from ..support import ROOT

pytestmark = pytest.mark.once


def train(folder, *stop_at):
    command = [sys.executable, "-m", "examples.train_and_resume", folder, *stop_at]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (folder / "checkpoint.pt").exists(), done.stderr
    return done.stdout + done.stderr, torch.load(folder / "checkpoint.pt")


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path):
    said, whole = train(tmp_path / "whole")
    assert "fare = 3.0 + 2.0 * miles" in said

    said, stopped = train(tmp_path / "stopped", "53")
    assert "stopped in epoch 1, at step 53" in said and stopped["step"] == 50
    assert not torch.equal(stopped["model"]["weight"], whole["model"]["weight"])

    # A run that began again, and did not resume, would stop at this step.
    _, resumed = train(tmp_path / "stopped", "20")
    assert resumed["step"] == whole["step"] == 120
    torch.testing.assert_close(resumed["model"], whole["model"], rtol=0, atol=0)
    momenta = (each["optimizer"]["state"] for each in (resumed, whole))
    torch.testing.assert_close(*momenta, rtol=0, atol=0)
