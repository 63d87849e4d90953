"""Two gloo ranks, which must meet at every step."""

import json
import sys
from datetime import timedelta

import pytest
import torch
from torch import distributed
from torch.utils.data import DataLoader

from protosmith.torch import Batches

from .helpers import COUNT, IDS, flat, ids, write_shards

pytestmark = pytest.mark.once


def in_step(loader):
    """A rank that ends first meets the other's next batch, so neither hangs."""
    found = []
    for batch in loader:
        assert going_on(True) == 2
        found.append(batch)
    assert going_on(False) == 0
    return ids(found)


def going_on(is_going_on):
    count = torch.tensor(int(is_going_on))
    distributed.all_reduce(count)
    return count.item()


def run_rank(rank, folder, sent, source):
    # Each of these is made before the group is.
    made = Batches(source, IDS, 10, shuffle=16)
    everything = Batches(source, IDS, 10, part=(0, 1))
    distributed.init_process_group(
        "gloo",
        init_method=(folder / "store").as_uri(),
        rank=rank,
        world_size=2,
        timeout=timedelta(seconds=120),
    )
    epochs = []
    for batches, start in (made, None), (sent, "fork"), (made, "spawn"):
        workers = {"num_workers": 2, "persistent_workers": True} if start else {}
        loader = DataLoader(batches, None, multiprocessing_context=start, **workers)
        for epoch in range(2):
            batches.set_epoch(epoch)
            epochs.append(in_step(loader))
    assert flat(in_step(everything)) == list(range(COUNT))
    distributed.destroy_process_group()
    (folder / f"{rank}.json").write_text(json.dumps(epochs))


def test_no_rank_waits_and_no_record_is_lost_or_repeated(tmp_path, monkeypatch):
    """81 records in batches of 10 would leave one part a batch ahead of the others."""
    monkeypatch.setenv(
        "GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo"
    )
    source = write_shards(tmp_path)
    sent = Batches(source, IDS, 10, shuffle=16)
    torch.multiprocessing.spawn(run_rank, (tmp_path, sent, source), nprocs=2)

    ranks = [json.loads((tmp_path / f"{n}.json").read_text()) for n in range(2)]
    assert len(ranks[0]) == 6
    for ours, theirs in zip(*ranks, strict=True):
        assert len(ours) == len(theirs) and all(ours + theirs)
        assert sorted(flat(ours + theirs)) == list(range(COUNT))
    for epochs in ranks:
        assert epochs[2] != epochs[3] and epochs[2:4] == epochs[4:6]
