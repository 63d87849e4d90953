"""Shuffled batches: their order, their parts, and resuming."""

import copy
import hashlib
import io
import itertools
import json
import pickle
import shutil
import tracemalloc

import pytest

from protosmith import DecodeError, tfrecord
from protosmith._io import read_buffer
from protosmith.tensorflow import Batches, Dense, _parsing, _shuffling, to_example

FEATURES = {"id": Dense("int64")}


def example(number, padding=0):
    return to_example({"id": number, "padding": bytes(padding) + b"."}).encode()


def write(folder, sizes, ending="", padding=0):
    folder.mkdir(exist_ok=True)
    numbers = itertools.count()
    for index, size in enumerate(sizes):
        records = [example(n, padding) for n in itertools.islice(numbers, size)]
        tfrecord.write(folder / f"{index:02}.tfrecord{ending}", records)
    return str(folder / "*")


def ids(batches):
    return [batch["id"].tolist() for batch in batches]


def flat(lists):
    return list(itertools.chain.from_iterable(lists))


def through_json(state):
    return json.loads(json.dumps(state))


def test_records_come_in_order_unless_shuffled(tmp_path):
    source = write(tmp_path, [3, 0, 4])
    assert ids(Batches(source, FEATURES, 3)) == [[0, 1, 2], [3, 4, 5], [6]]
    assert ids(Batches(source, FEATURES, 3, drop_last=True)) == [[0, 1, 2], [3, 4, 5]]


def splitmix(*key):
    state = int.from_bytes(
        hashlib.sha256(" ".join(map(str, key)).encode()).digest()[:8]
    )
    while True:
        bits = state = (state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        yield bits ^ bits >> 31


def permuted(items, *key):
    return [item for _, item in sorted(zip(splitmix(*key), items))]


@pytest.mark.parametrize("block_size", [50, 1 << 18])
@pytest.mark.parametrize("size", [1, 7, 60, 1000])
def test_the_order_is_the_one_that_stored_states_mean(
    tmp_path, monkeypatch, size, block_size
):
    monkeypatch.setattr(read_buffer, "BLOCK_SIZE", block_size)
    files = [range(0, 10), range(10, 15), range(15, 45), range(45, 60)]
    batches = Batches(
        write(tmp_path, map(len, files)), FEATURES, 8, shuffle=size, seed=5
    )
    batches.set_epoch(2)
    records = flat(permuted(files, "files", 5, 2))
    buffer, expected = records[:size], []
    for record, draw in zip(records[size:], splitmix("steps", 5, 2, 0, 1)):
        expected.append(buffer[draw % size])
        buffer[draw % size] = record
    assert flat(ids(batches)) == expected + permuted(buffer, "last", 5, 2, 0, 1)


def test_iterating_again_repeats_the_epoch(tmp_path):
    batches = Batches(write(tmp_path, [20, 20]), FEATURES, 4, shuffle=8)
    first = ids(batches)
    next(iter(batches))
    assert ids(batches) == first
    assert [(a["id"].tolist(), b["id"].tolist()) for a, b in zip(batches, batches)] == [
        (batch, batch) for batch in first
    ]
    batches.set_epoch(1)
    assert ids(batches) != first


@pytest.mark.parametrize("ending", ["", ".gz"])
@pytest.mark.parametrize("sizes", [[0], [2], [25], [1, 0, 30, 2], [8, 8, 8]])
def test_parts_hold_each_record_once_in_as_many_batches(tmp_path, sizes, ending):
    source, total = write(tmp_path, sizes, ending), sum(sizes)

    def parts(count, size, **options):
        return [
            ids(Batches(source, FEATURES, size, part=(i, count), **options))
            for i in range(count)
        ]

    for count, size, shuffle in itertools.product([2, 3, 7], [1, 4], [0, 5]):
        whole = parts(count, size, shuffle=shuffle)
        assert sorted(flat(flat(whole))) == list(range(total))
        assert len(set(map(len, whole))) == 1
        assert all(len(batch) <= size for batch in flat(whole))
        assert all(flat(whole)) or size == 1 or total < count
        full = parts(count, size, shuffle=shuffle, drop_last=True)
        assert {len(part) for part in full} == {total // count // size}
        assert len(set(flat(flat(full)))) == size * len(flat(full))


@pytest.mark.parametrize("padding", [500, 20_000])
def test_parts_begin_in_the_middle_of_a_file(tmp_path, padding):
    source = write(tmp_path, [70], padding=padding)
    parts = [ids(Batches(source, FEATURES, 4, part=(i, 5))) for i in range(5)]
    assert flat(flat(parts)) == list(range(70))


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("part", [(0, 1), (2, 3)])
@pytest.mark.parametrize("shuffle", [0, 3, 20, 10**30])
@pytest.mark.parametrize("ending", ["", ".gz"])
def test_resuming_gives_what_was_to_come(
    tmp_path, monkeypatch, ending, shuffle, part, drop_last
):
    monkeypatch.setattr(_shuffling, "_CHUNK", 4)
    source = write(tmp_path, [30, 0, 6, 37], ending)
    options = {"shuffle": shuffle, "part": part, "drop_last": drop_last}
    batches = Batches(source, FEATURES, 6, **options)
    batches.set_epoch(3)
    expected = ids(batches)
    batches.set_epoch(3)
    state = batches.state_dict()
    for done in range(len(expected) + 1):
        batches = Batches(source, FEATURES, 6, **options)
        batches.load_state_dict(through_json(state))
        assert batches.state_dict() == state
        assert ids(copy.copy(batches)) == expected[done:]
        batches.set_epoch(3)
        next(iter(batches), None)
        state = batches.state_dict()
    assert ids(batches) == expected


def test_another_epoch_drops_a_loaded_position(tmp_path):
    batches = Batches(write(tmp_path, [9]), FEATURES, 4)
    expected = ids(batches)
    batches.load_state_dict(batches.state_dict())
    batches.set_epoch(1)
    assert ids(batches) == expected


def test_resuming_parses_only_what_is_to_come(tmp_path, monkeypatch):
    batches = Batches(write(tmp_path, [50, 50]), FEATURES, 10, shuffle=16)
    list(itertools.islice(batches, 7))
    batches.load_state_dict(batches.state_dict())
    parse, parsed = _parsing.ExampleParser.parse, []

    def counting(self, records, place):
        parsed.extend(records)
        return parse(self, records, place)

    monkeypatch.setattr(_parsing.ExampleParser, "parse", counting)
    assert len(flat(ids(batches))) == len(parsed) == 30


@pytest.mark.parametrize(
    "other",
    [
        {"batch_size": 3},
        {"shuffle": 2},
        {"seed": 1},
        {"part": (0, 2)},
        {"drop_last": 1},
    ],
)
def test_a_state_of_other_settings_is_refused(tmp_path, other):
    source = write(tmp_path, [5])
    state = Batches(source, FEATURES, 2).state_dict()
    with pytest.raises(ValueError, match=f"the state is for {next(iter(other))}="):
        Batches(source, FEATURES, **{"batch_size": 2, **other}).load_state_dict(state)


def test_a_state_fits_the_same_files_wherever_they_are(tmp_path):
    state = Batches(write(tmp_path / "a", [3] * 20), FEATURES, 2).state_dict()
    assert len(json.dumps(state)) < 200
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    moved = Batches(tmp_path / "b" / "*", FEATURES, 2)
    moved.load_state_dict(state)
    for bad in None, {}, {**state, "batches": -1}, {**state, "epoch": "1"}:
        with pytest.raises(ValueError, match="state"):
            moved.load_state_dict(bad)
    tfrecord.write(tmp_path / "b" / "00.tfrecord", map(example, [2, 1, 0]))
    with pytest.raises(ValueError, match="other files"):
        moved.load_state_dict(state)


def test_a_pickle_keeps_the_epoch_and_a_loaded_position(tmp_path):
    batches = Batches(write(tmp_path, [9, 9]), FEATURES, 2, shuffle=4, part=(1, 2))
    batches.set_epoch(4)
    running = iter(batches)
    first = next(running)["id"].tolist()
    other, state = pickle.loads(pickle.dumps(batches)), batches.state_dict()
    rest = ids(running)
    assert ids(other) == [first, *rest]
    other.load_state_dict(state)
    assert ids(pickle.loads(pickle.dumps(other))) == rest


@pytest.mark.parametrize("shuffle", [0, 4, 100])
@pytest.mark.parametrize("number", [0, 11, 19])
def test_an_error_names_the_shard_and_the_record(tmp_path, shuffle, number):
    source, records = write(tmp_path, [15, 0, 9]), list(map(example, range(20)))
    records[number] = to_example({"other": 1}).encode()
    tfrecord.write(tmp_path / "01.tfrecord", records)
    for count in 1, 3:
        with pytest.raises(DecodeError, match=rf"record {number} of \S*01.tfrecord"):
            for i in range(count):
                ids(Batches(source, FEATURES, 3, shuffle=shuffle, part=(i, count)))


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("number", [1, 5, 10])
def test_damage_is_raised_or_else_told_once(tmp_path, count, number):
    source, path = write(tmp_path, [11]), tmp_path / "00.tfrecord"
    data = bytearray(path.read_bytes())
    data[len(data) // 11 * number + 14] ^= 1
    path.write_bytes(data)

    def read(**options):
        parts = [(i, count) for i in range(count)]
        return flat(ids(Batches(source, FEATURES, 2, part=p, **options)) for p in parts)

    with pytest.raises(DecodeError, match=f"record {number} of"):
        read()
    errors = []
    assert flat(read(on_damage=errors.append)) == [n for n in range(11) if n != number]
    assert len(errors) == 1


def test_on_damage_skips_what_is_no_example_but_not_a_missing_feature(tmp_path):
    path, errors = tmp_path / "a.tfrecord", []
    tfrecord.write(path, [example(0), b"\x0a\x05", example(2), example(3), b""])
    running = iter(Batches(path, FEATURES, 2, on_damage=errors.append))
    assert next(running)["id"].tolist() == [0, 2]
    assert ["record 1 of" in str(error) for error in errors] == [True]
    with pytest.raises(DecodeError, match="record 4 of"):
        next(running)


def write_with_junk(path, count, junk):
    tfrecord.write(
        path, [b"\x0a\x05" if n in junk else example(n) for n in range(count)]
    )


def ignore(error):
    pass


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("shuffle", [0, 5])
@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize("junk", [{0}, {3, 4, 5, 6, 7, 8}, {2, 20, 21}, range(22)])
def test_the_next_record_takes_the_row_of_what_is_no_example(
    tmp_path, junk, size, shuffle, drop_last
):
    write_with_junk(path := tmp_path / "a.tfrecord", 22, junk)
    write_with_junk(whole := tmp_path / "b.tfrecord", 22, ())
    order = flat(ids(Batches(whole, FEATURES, 22, shuffle=shuffle)))
    rows = [n for n in order if n not in junk]
    expected = [rows[i : i + size] for i in range(0, len(rows), size)]
    expected = [batch for batch in expected if len(batch) == size or not drop_last]
    options = {"shuffle": shuffle, "drop_last": drop_last, "on_damage": ignore}
    batches = Batches(path, FEATURES, size, **options)
    for done in range(len(expected) + 1):
        batches.load_state_dict(through_json(batches.state_dict()))
        assert ids(copy.copy(batches)) == expected[done:]
        next(iter(batches), None)


def test_a_part_fills_rows_only_with_records_that_it_would_drop(tmp_path):
    write_with_junk(path := tmp_path / "a.tfrecord", 14, {1, 4, 7})

    def part(index, **options):
        batches = Batches(
            path, FEATURES, 3, part=(index, 2), on_damage=ignore, **options
        )
        first = next(iter(batches))["id"].tolist()
        batches.load_state_dict(batches.state_dict())
        return [first, *ids(batches)]

    assert part(0, drop_last=True) == [[0, 2, 3], [5, 6]]
    assert part(1, drop_last=True) == [[8, 9, 10], [11, 12, 13]]
    assert part(1) == [[8, 9], [10, 11, 12], [13]]


def test_a_state_is_refused_if_on_damage_moves_the_parts(tmp_path):
    source, path = write(tmp_path, [12]), tmp_path / "00.tfrecord"
    data = bytearray(path.read_bytes())
    data[-6] ^= 1
    path.write_bytes(data)
    strict = Batches(source, FEATURES, 2, part=(1, 2))
    next(iter(strict))
    lenient = Batches(source, FEATURES, 2, part=(1, 2), on_damage=ignore)
    with pytest.raises(ValueError, match="parts of 12 records, but there are 11"):
        lenient.load_state_dict(strict.state_dict())


def test_a_file_that_changes_is_counted_again_or_refused(tmp_path):
    batches = Batches(write(tmp_path, [4, 8]), FEATURES, 2, part=(0, 2))
    running = iter(batches)
    next(running)
    tfrecord.write(tmp_path / "01.tfrecord", map(example, range(4, 16)))
    with pytest.raises(OSError, match="has changed"):
        list(running)
    assert flat(ids(batches)) == list(range(8))


def test_bytes_and_urls_have_parts_and_states(tmp_path):
    pytest.importorskip("fsspec")
    write(tmp_path, [8])
    path = tmp_path / "00.tfrecord"
    for source in memoryview(path.read_bytes()), path.as_uri():
        batches = Batches(source, FEATURES, 2, part=(1, 2))
        next(iter(batches))
        batches.load_state_dict(batches.state_dict())
        assert ids(pickle.loads(pickle.dumps(batches))) == [[6, 7]]


def test_an_open_file_is_read_once(tmp_path):
    write(tmp_path, [5])
    file = io.BytesIO((tmp_path / "00.tfrecord").read_bytes())
    with pytest.raises(ValueError, match="part needs whole files"):
        Batches(file, FEATURES, 2, part=(0, 2))
    batches = Batches(file, FEATURES, 2, shuffle=3)
    assert sorted(flat(ids(batches))) == list(range(5))
    with pytest.raises(ValueError, match="iterating again needs whole files"):
        list(batches)
    with pytest.raises(ValueError, match="resuming needs whole files"):
        batches.load_state_dict(batches.state_dict())


def test_a_growing_file_is_followed(tmp_path):
    running = iter(Batches(write(tmp_path, [3]), FEATURES, 2, follow=True))
    assert next(running)["id"].tolist() == [0, 1]
    with open(tmp_path / "00.tfrecord", "ab") as file:
        tfrecord.write(file, [example(3)])
    assert next(running)["id"].tolist() == [2, 3]


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 0},
        {"batch_size": 2.0},
        {"shuffle": -1},
        {"shuffle": True},
        {"seed": None},
        {"part": (2, 2)},
        {"part": 1},
        {"compression": "rar"},
    ],
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Batches(b"", FEATURES, **{"batch_size": 2, **options})


@pytest.mark.slow
@pytest.mark.once
def test_memory_is_flat(tmp_path):
    def peak(count):
        path = tmp_path / f"{count}.tfrecord"
        tfrecord.write(path, [example(1, 1000)] * count)
        tracemalloc.start()
        try:
            for _ in Batches(path, FEATURES, 32, shuffle=300, part=(1, 2)):
                pass
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(3000) * 1.2 > peak(30_000)
