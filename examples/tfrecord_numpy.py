"""Write images to a TFRecord file from numpy, and read them back as a batch.

python -m examples.tfrecord_numpy FILE
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from generated.tensorflow.core.example.example_pb import Example
from generated.tensorflow.core.example.feature_pb import (
    Feature,
    Features,
    FloatList,
    Int64List,
)
from protosmith import arrays, tfrecord

SHAPE = (28, 28)


def to_example(image: NDArray[np.float32], label: int) -> Example:
    pixels = FloatList()
    arrays.set(pixels, "value", image.ravel())
    feature = {
        "image": Feature(float_list=pixels),
        "label": Feature(int64_list=Int64List(value=[label])),
    }
    return Example(features=Features(feature=feature))


def to_image(example: Example) -> NDArray[np.float32]:
    assert example.features is not None
    pixels = example.features.feature["image"].float_list
    assert pixels is not None
    return arrays.get(pixels, "value").reshape(SHAPE)


def to_batch(examples: Iterable[Example]) -> NDArray[np.float32]:
    return np.stack([to_image(example) for example in examples])


def main() -> None:
    parser = argparse.ArgumentParser(description="Write and read TFRecord examples.")
    parser.add_argument("file", type=Path, help="the TFRecord file to write")
    file = parser.parse_args().file

    rng = np.random.default_rng(0)
    images = rng.random((100, *SHAPE), np.float32)
    count = tfrecord.write(file, map(to_example, images, rng.integers(10, size=100)))
    print(f"wrote {count} examples")

    batch = to_batch(tfrecord.read(file, Example))
    print(f"read {batch.shape} {batch.dtype}, equal: {np.array_equal(batch, images)}")

    # A data loader picks its records at random.
    records = tfrecord.Records(file, Example)
    picks = rng.choice(len(records), size=8, replace=False)
    batch = to_batch(records[index] for index in picks)
    print(f"picked {batch.shape}, equal: {np.array_equal(batch, images[picks])}")


if __name__ == "__main__":
    main()
