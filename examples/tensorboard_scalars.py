"""Write scalars that TensorBoard shows.

python -m examples.tensorboard_scalars LOGDIR
tensorboard --logdir LOGDIR
"""

import argparse
import math
import time
from pathlib import Path

from generated.tensorflow.core.framework.summary_pb import Summary
from generated.tensorflow.core.util.event_pb import Event
from protosmith import tfrecord


def scalars(step: int, **values: float) -> Event:
    summary = Summary(
        value=[Summary.Value(tag=tag, simple_value=v) for tag, v in values.items()]
    )
    return Event(wall_time=time.time(), step=step, summary=summary)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write scalars for TensorBoard.")
    parser.add_argument("logdir", type=Path, help="the folder of this run")
    logdir = parser.parse_args().logdir
    logdir.mkdir(parents=True, exist_ok=True)

    # TensorBoard reads the files that have "tfevents" in their names.
    path = logdir / f"events.out.tfevents.{time.time():.6f}"
    with path.open("xb") as file:
        header = Event(wall_time=time.time(), file_version="brain.Event:2")
        tfrecord.write(file, [header])
        for step in range(100):
            loss = math.exp(-step / 30)
            # Each write is flushed, so a running TensorBoard follows along.
            tfrecord.write(file, [scalars(step, loss=loss, accuracy=1 - loss)])
    print(f"wrote {path}")


if __name__ == "__main__":
    main()
