import math

import pytest

from ..cli.helpers import python
from ..support import google_class


def test_kernels_by_device():
    assert python("-m", "examples.kernels_by_device").splitlines() == [
        "CPU (2)",
        "  MatMul DT_FLOAT DT_INT32",
        "  NoOp",
        "GPU (1)",
        "  MatMul DT_HALF",
    ]


@pytest.mark.slow
def test_kernels_of_a_real_registry(corpus):
    path = corpus / "payloads" / "tensorflow" / "kernels.pb"
    oracle = google_class(corpus / "schemas" / "tensorflow", "tensorflow.KernelList")
    kernels = oracle.FromString(path.read_bytes()).kernel
    count = len({kernel.op for kernel in kernels if kernel.device_type == "CPU"})
    assert f"CPU ({count})\n" in python("-m", "examples.kernels_by_device", path)


def test_tfrecord_numpy(tmp_path):
    assert python("-m", "examples.tfrecord_numpy", tmp_path / "a").splitlines() == [
        "wrote 100 examples",
        "read (100, 28, 28) float32, equal: True",
        "picked (8, 28, 28), equal: True",
    ]


@pytest.mark.neighbours
def test_tensorboard_reads_the_scalars(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    python("-m", "examples.tensorboard_scalars", tmp_path / "run")
    events = EventAccumulator(str(tmp_path / "run")).Reload()
    assert events.Tags()["scalars"] == ["loss", "accuracy"]
    losses = {event.step: event.value for event in events.Scalars("loss")}
    assert losses == pytest.approx({n: math.exp(-n / 30) for n in range(100)})
