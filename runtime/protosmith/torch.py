"""TFRecord files of examples as a PyTorch data set, shared out to ranks and workers."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

from ._core import needs_extra
from ._io import DEFAULT_MAX_SIZE, Compression, OnDamage, Sources, StorageOptions

with needs_extra("torch", __name__):
    import torch

    from .tensorflow import _batches
    from .tensorflow._parsing import Dense, Ragged, RaggedArray

__all__ = ["Batches"]

# The cells of the memory that a process shares with its loaders' workers.
_EPOCH, _WORKERS_HAVE_READ = range(2)
_UNSET = -1


class Batches(torch.utils.data.IterableDataset[dict[str, Any]]):  # type: ignore[misc, unused-ignore]
    """`protosmith.tensorflow.Batches` as an `IterableDataset` of dicts of tensors.

    Give it to a loader with `batch_size=None`. Bytes and strings come as lists. Each
    worker of each rank reads its own part, so an epoch has every record once. Ranks with
    the same `num_workers` get the same number of batches. To that end the records are
    counted here, once for all workers and epochs.

    Args:
        source, features, batch_size, shuffle, seed, drop_last: As for
            `protosmith.tensorflow.Batches`.
        part: The share that this process's workers divide. By default it is the rank and
            the world size of `torch.distributed`. `(0, 1)` gives each rank everything.
        compression, storage_options, on_damage, follow, max_size: As for `tfrecord.read`.

    Raises:
        DecodeError: A record is damaged, or does not have the features as described.
        OSError: As for `tfrecord.read`.
    """

    def __init__(
        self,
        source: Sources,
        features: Mapping[str, Dense | Ragged],
        batch_size: int,
        *,
        shuffle: int = 0,
        seed: int = 0,
        part: tuple[int, int] | None = None,
        drop_last: bool = False,
        compression: Compression = None,
        storage_options: StorageOptions = None,
        on_damage: OnDamage = None,
        follow: bool = False,
        max_size: int = DEFAULT_MAX_SIZE,
    ) -> None:
        self._batches = _batches.Batches(
            source,
            features,
            batch_size,
            shuffle=shuffle,
            seed=seed,
            part=(0, 1) if part is None else part,
            drop_last=drop_last,
            compression=compression,
            storage_options=storage_options,
            on_damage=on_damage,
            follow=follow,
            max_size=max_size,
        )
        if self._batches._data.is_whole:
            self._batches._count()
        self._given_part = None if part is None else self._batches._settings.part
        # The worker and the part that `_batches` is for.
        self._reader: tuple[int | None, tuple[int, int]] | None = None
        self._epoch = _UNSET
        self._loaded_epoch: int | None = None
        self._link = _Link()

    def set_epoch(self, epoch: int) -> None:
        """Choose the order of the next iterations, in persistent workers too."""
        self._batches.set_epoch(epoch)
        self._link.cells[_EPOCH] = self._epoch = int(epoch)
        self._link.cells[_WORKERS_HAVE_READ] = False
        if epoch != self._loaded_epoch:
            self._loaded_epoch = None

    def state_dict(self) -> dict[str, Any]:
        """This process's position. `StatefulDataLoader` collects it from each worker.

        Raises:
            RuntimeError: Workers have done the reading, so the position is theirs.
        """
        if _worker() is None and self._link.cells[_WORKERS_HAVE_READ]:
            raise RuntimeError(_ASK_THE_LOADER)
        if self._reader != self._this_reader():
            self._restart()
        return self._batches.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have this process's next iteration give the rest of the state's epoch.

        Raises:
            ValueError: The state is from other files or settings, or another part.
        """
        reader = self._this_reader()
        batches = self._batches._for_part(reader[1])
        batches.load_state_dict(state)
        self._batches, self._reader = batches, reader
        self._loaded_epoch = state["epoch"]
        self._link.cells[_WORKERS_HAVE_READ] = _worker() is not None

    def __iter__(self) -> Iterator[dict[str, Any]]:
        is_same_reader = self._reader == self._this_reader()
        if self._loaded_epoch is None:
            # A new worker has the epoch that it was started with, however late it runs.
            if is_same_reader and _worker() is not None:
                self._epoch = int(self._link.cells[_EPOCH])
            self._restart()
        elif not is_same_reader:
            raise RuntimeError(_ASK_THE_LOADER)
        self._loaded_epoch = None
        self._link.cells[_WORKERS_HAVE_READ] = _worker() is not None
        batches = iter(self._batches)
        if self._process_part()[1] == 1:
            # An empty batch only serves to keep ranks in step.
            batches = filter(_has_rows, batches)
        return map(_tensors, batches)

    def _restart(self) -> None:
        self._reader, self._loaded_epoch = self._this_reader(), None
        self._batches = self._batches._for_part(self._reader[1])
        if self._epoch != _UNSET:
            self._batches.set_epoch(self._epoch)

    def _process_part(self) -> tuple[int, int]:
        return self._given_part or self._link.rank

    def _this_reader(self) -> tuple[int | None, tuple[int, int]]:
        index, count = self._process_part()
        if (worker := _worker()) is None:
            return None, (index, count)
        workers = worker.num_workers
        return worker.id, (index * workers + worker.id, count * workers)


_ASK_THE_LOADER = (
    "each worker of each rank has a position of its own; use torchdata's "
    "StatefulDataLoader, and call its state_dict() and load_state_dict()"
)


class _Link:
    """What a worker knows of the process whose loader started it.

    A forked worker inherits both the process group and the memory. A spawned one gets
    them in a pickle. Any other copy, such as a spawned rank's, goes its own way.
    """

    def __init__(self) -> None:
        self._cells = torch.tensor([_UNSET, False]).share_memory_()
        self._sent: tuple[int, tuple[int, int], torch.Tensor] | None = None

    @property
    def rank(self) -> tuple[int, int]:
        """And the world size."""
        if self._sent and self._is_spawned_worker():
            return self._sent[1]
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return torch.distributed.get_rank(), torch.distributed.get_world_size()
        return 0, 1

    @property
    def cells(self) -> torch.Tensor:
        return (
            self._sent[2] if self._sent and self._is_spawned_worker() else self._cells
        )

    def __getstate__(self) -> tuple[tuple[int, int], torch.Tensor]:
        return self.rank, self.cells

    def __setstate__(self, state: tuple[tuple[int, int], torch.Tensor]) -> None:
        # A worker is unpickled before PyTorch can say that it is one.
        self._sent = os.getpid(), *state
        self._cells = state[1].clone().share_memory_()

    def _is_spawned_worker(self) -> bool:
        return bool(self._sent and self._sent[0] == os.getpid() and _worker())


def _worker() -> Any:
    return torch.utils.data.get_worker_info()


def _has_rows(batch: dict[str, Any]) -> bool:
    return all(
        len(value.row_splits) > 1 if isinstance(value, RaggedArray) else len(value)
        for value in batch.values()
    )


def _tensors(batch: dict[str, Any]) -> dict[str, Any]:
    return {name: _tensor(value) for name, value in batch.items()}


def _tensor(value: Any) -> Any:
    if isinstance(value, RaggedArray):
        return RaggedArray(*map(_tensor, value))
    return value.tolist() if value.dtype == object else torch.from_numpy(value)
