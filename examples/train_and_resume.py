"""Train a model on shards with two workers. Run it again to go on from its checkpoint.

python -m examples.train_and_resume FOLDER [STEP_TO_STOP_AT]
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torchdata.stateful_dataloader import StatefulDataLoader

from protosmith.tensorflow import Dense, write_examples
from protosmith.torch import Batches


def train(folder: Path, stop_at: int | None = None) -> None:
    miles = np.random.default_rng(0).random((2000, 1), np.float32)
    table = pa.table({"miles": miles[:, 0], "fare": 3 + 2 * miles[:, 0]})
    folder.mkdir(exist_ok=True)
    write_examples(folder / "trips", table, shards=3)

    features = {"miles": Dense("float", (1,)), "fare": Dense("float", (1,))}
    batches = Batches(folder / "trips@3", features, 50, shuffle=500)
    loader = StatefulDataLoader(batches, batch_size=None, num_workers=2)
    torch.manual_seed(0)
    model = torch.nn.Linear(1, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    parts = {"loader": loader, "model": model, "optimizer": optimizer}

    checkpoint, saved = folder / "checkpoint.pt", {"epoch": 0, "step": 0}
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    step = saved["step"]
    for epoch in range(saved["epoch"], 3):
        batches.set_epoch(epoch)
        for batch in loader:
            optimizer.zero_grad()
            (model(batch["miles"]) - batch["fare"]).square().mean().backward()
            optimizer.step()
            if (step := step + 1) % 10 == 0:
                states = {name: part.state_dict() for name, part in parts.items()}
                torch.save(
                    {"epoch": epoch, "step": step, **states}, folder / "draft.pt"
                )
                (folder / "draft.pt").replace(checkpoint)
            if step == stop_at:
                sys.exit(f"stopped in epoch {epoch}, at step {step}")
    print(f"fare = {model.bias.item():.1f} + {model.weight.item():.1f} * miles")


if __name__ == "__main__":
    train(Path(sys.argv[1]), *map(int, sys.argv[2:]))
