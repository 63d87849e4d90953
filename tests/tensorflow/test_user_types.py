"""A project's own classes work whatever `types` makes of their fields."""

from pathlib import Path

import numpy as np
import pytest

from protosmith import tensorflow
from protosmith.generator import load

from ..messages.typed import entry


@pytest.mark.slow
def test_no_converter_runs():
    names = "Int64List.value", "Features.feature", "TensorProto.tensor_content"
    types = {f"tensorflow.{name}": entry("str", "never", "never") for name in names}
    root = Path(__file__).parents[2] / "proto"
    registry = load([], include=root, also="tensorflow", types=types)
    cls = registry.message("tensorflow.Example")
    example = tensorflow.to_example({"ids": [1, 2]}, cls=cls)
    assert type(example) is cls
    assert tensorflow.from_example(example)["ids"].tolist() == [1, 2]
    cls = registry.message("tensorflow.TensorProto")
    tensor = tensorflow.from_numpy(np.arange(3), cls=cls)
    assert type(tensor) is cls and tensorflow.to_numpy(tensor).tolist() == [0, 1, 2]
