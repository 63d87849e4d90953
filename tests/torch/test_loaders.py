"""Real loaders and workers, with the numpy batches and the written records as oracles."""

import copy
import pickle

import pytest
import torch
from torch.utils.data import DataLoader, Subset
from torchdata.stateful_dataloader import StatefulDataLoader

from protosmith import DecodeError, tensorflow, tfrecord
from protosmith.torch import Batches

from .helpers import COUNT, FEATURES, IDS, example, flat, ids, write_shards

# Each spawned worker imports PyTorch again, which takes seconds.
SPAWN = pytest.param("spawn", marks=pytest.mark.once)


@pytest.fixture
def source(tmp_path):
    return write_shards(tmp_path)


def loader(batches, start="fork", kind=DataLoader, workers=2, **options):
    if workers:
        options |= {"num_workers": workers, "multiprocessing_context": start}
    return kind(batches, batch_size=None, **options)


def expected(source, epoch, workers=2):
    """The workers' batches in turn."""
    count, parts = max(workers, 1), []
    for index in range(count):
        part = tensorflow.Batches(source, IDS, 8, shuffle=16, part=(index, count))
        part.set_epoch(epoch)
        parts.append(ids(part))
    return flat(zip(*parts, strict=True))


def check_values(batch):
    rows = batch["id"].tolist()
    assert (batch["id"].dtype, batch["point"].dtype) == (torch.int64, torch.float32)
    assert batch["point"].tolist() == [[n, 0.5] for n in rows]
    assert batch["name"] == [f"é{n}" for n in rows]
    assert batch["blob"] == [[bytes([n, 0])] for n in rows]
    stops, words = batch["stops"], batch["words"]
    lists = stops.values.split(stops.row_splits.diff().tolist())
    assert [each.tolist() for each in lists] == [[n] * (n % 3) for n in rows]
    assert words.values == ["w" for n in rows if n % 2]
    assert words.row_splits.diff().tolist() == [n % 2 for n in rows]


@pytest.mark.parametrize("is_persistent", [False, True])
@pytest.mark.parametrize("start", ["fork", SPAWN])
def test_two_workers_give_each_epoch(source, start, is_persistent):
    batches = Batches(source, FEATURES, 8, shuffle=16)
    both = loader(batches, start, persistent_workers=is_persistent)
    for epoch in 3, 0:
        batches.set_epoch(epoch)
        found = list(both)
        assert ids(found) == expected(source, epoch)
        assert sorted(flat(ids(found))) == list(range(COUNT))
        for batch in found:
            check_values(batch)
    assert expected(source, 3) != expected(source, 0)


def test_an_epoch_set_later_leaves_a_running_one_whole(source):
    batches = Batches(source, IDS, 8, shuffle=16)
    running = iter(loader(batches))
    batches.set_epoch(1)
    assert ids(running) == expected(source, 0)


@pytest.mark.parametrize(
    "copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_has_its_own_epoch(source, copied):
    original = Batches(source, IDS, 8, shuffle=16)
    original.set_epoch(1)
    batches = copied(original)
    both = loader(batches, persistent_workers=True)
    original.set_epoch(5)
    assert ids(both) == ids(both) == expected(source, 1)
    batches.set_epoch(2)
    assert ids(both) == expected(source, 2)


def test_values_survive_pinning(source, monkeypatch):
    """Without an accelerator a loader skips this step, and no tensor can be pinned."""
    from torch.utils.data._utils.pin_memory import pin_memory

    pinned = []
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda t, *_: pinned.append(t) or t)
    check_values(pin_memory(next(iter(Batches(source, FEATURES, 8)))))
    assert len(pinned) == 5


def test_workers_divide_a_given_part(tmp_path):
    source = write_shards(tmp_path, ending=".gz")
    parts = [ids(loader(Batches(source, IDS, 8, part=(n, 3)))) for n in range(3)]
    assert len({len(part) for part in parts}) == 1
    assert sorted(flat(flat(parts))) == list(range(COUNT))


@pytest.mark.parametrize("count", range(8, 12))
def test_ranks_with_unlike_numbers_of_workers_lose_nothing(tmp_path, count):
    source = write_shards(tmp_path, [count])
    ours, theirs = (Batches(source, IDS, 8, part=(n, 2)) for n in range(2))
    assert flat(ids(loader(ours)) + ids(theirs)) == list(range(count))


def test_a_lone_rank_gets_no_empty_batch(tmp_path):
    batches = Batches(write_shards(tmp_path, [3]), FEATURES, 1)
    assert sorted(ids(loader(batches))) == [[0], [1], [2]]


def test_a_workers_error_keeps_its_place(source):
    batches = Batches(source, {"absent": tensorflow.Dense("float")}, 8)
    with pytest.raises(DecodeError) as caught:
        list(loader(batches))
    assert "absent" in str(caught.value) and "x-0" in str(caught.value)


def stateful(source, start, workers, is_persistent):
    batches = Batches(source, IDS, 8, shuffle=16)
    options = {"persistent_workers": is_persistent}
    return batches, loader(batches, start, StatefulDataLoader, workers, **options)


@pytest.mark.parametrize(
    "start, workers, is_persistent",
    [
        (None, 0, False),
        ("fork", 2, False),
        ("fork", 2, True),
        pytest.param("spawn", 2, True, marks=pytest.mark.once),
    ],
)
def test_a_stateful_loader_resumes(source, start, workers, is_persistent):
    batches, first = stateful(source, start, workers, is_persistent)
    batches.set_epoch(1)
    whole, following = expected(source, 1, workers), expected(source, 2, workers)
    states = [copy.deepcopy(first.state_dict()) for _ in first]
    assert len(states) == len(whole)

    for taken in [3] if start == "spawn" else [1, 4, len(whole) - 1, len(whole)]:
        batches, second = stateful(source, start, workers, is_persistent)
        second.load_state_dict(states[taken - 1])
        batches.set_epoch(1)
        assert ids(second) == whole[taken:]
        batches.set_epoch(2)
        assert ids(second) == following


@pytest.mark.parametrize("workers, is_persistent", [(0, False), (2, False), (2, True)])
@pytest.mark.parametrize("epoch", [1, 2])
def test_a_state_from_between_epochs(source, workers, is_persistent, epoch):
    batches, first = stateful(source, "fork", workers, is_persistent)
    batches.set_epoch(1)
    list(first)
    batches, second = stateful(source, "fork", workers, is_persistent)
    second.load_state_dict(first.state_dict())
    batches.set_epoch(epoch)
    assert ids(second) == expected(source, epoch, workers)


def test_a_position_without_workers(source):
    first, second = (Batches(source, IDS, 8, shuffle=16) for _ in range(2))
    first.set_epoch(1)
    next(iter(first))
    second.load_state_dict(first.state_dict())
    second.set_epoch(1)
    whole = expected(source, 1, workers=0)
    assert (ids(second), ids(second)) == (whole[1:], whole)


def test_a_plain_loaders_workers_neither_give_nor_take_a_position(source):
    batches = Batches(source, IDS, 8)
    next(iter(batches))
    state = batches.state_dict()
    next(iter(loader(batches)))
    with pytest.raises(RuntimeError, match="StatefulDataLoader"):
        batches.state_dict()
    batches.load_state_dict(state)
    with pytest.raises(RuntimeError, match="StatefulDataLoader"):
        list(loader(batches))


def test_a_loader_takes_records_a_batch_at_a_time(source, monkeypatch):
    records = tfrecord.Records(source, tensorflow.Example)
    monkeypatch.delattr(tfrecord.Records, "__getitem__")
    picks = [70, 2, 63, 5, 80]
    options = {"num_workers": 2, "multiprocessing_context": "fork", "collate_fn": list}
    found = DataLoader(Subset(records, picks), batch_size=2, **options)
    assert flat(found) == [example(n) for n in picks]
