import random
import shutil

import numpy as np
import pytest

from protosmith import DecodeError, tfrecord
from protosmith.tensorflow import Event, from_numpy, read_scalars

from ..support import needs_posix

NAME = "events.out.tfevents.1"


def event(step, tag, plugin=None, **value):
    if plugin:
        value["metadata"] = {"plugin_data": {"plugin_name": plugin}}
    summary = {"value": [{"tag": tag, **value}]}
    return Event.from_dict({"step": step, "wall_time": step / 2, "summary": summary})


def tensor(value):
    return from_numpy(value).to_dict()


def write(path, *events):
    path.parent.mkdir(parents=True, exist_ok=True)
    tfrecord.write(path, [Event(file_version="brain.Event:2"), *events])


def rows(logdir, **options):
    return [tuple(row.values()) for row in read_scalars(logdir, **options).to_pylist()]


@pytest.fixture
def logdir(tmp_path):
    folder = tmp_path / "logs [lr=0.1] *"
    write(folder / NAME, event(1, "old", simple_value=0.0))
    run = folder / "a" / ".train"
    write(run / NAME, event(2, "new", "scalars", tensor=tensor(np.float32(0.5))))
    write(
        run / "events.out.tfevents.2",
        event(3, "new", tensor=tensor(0.1)),
        event(3, "note", "text", tensor=tensor("hello")),
        event(3, "spread", histo={"min": 1}),
    )
    (run / "checkpoint").write_text("not events")
    return folder


def test_both_generations_in_every_run(logdir, monkeypatch):
    expected = [
        (".", "old", 1, 0.5, 0.0),
        ("a/.train", "new", 2, 1.0, 0.5),
        ("a/.train", "new", 3, 1.5, 0.1),
    ]
    assert read_scalars(logdir).column_names == [
        "run",
        "tag",
        "step",
        "wall_time",
        "value",
    ]
    assert rows(logdir) == rows(f"{logdir}/") == expected
    assert rows(logdir / NAME) == expected[:1]
    monkeypatch.chdir(logdir)
    assert rows(".") == expected


def test_a_url():
    tfrecord.write(f"memory://logs/run/{NAME}", [event(2, "loss", simple_value=1)])
    assert rows("memory://logs") == [("run", "loss", 2, 1.0, 1.0)]


def test_a_folder_without_logs(tmp_path):
    assert rows(tmp_path) == []
    with pytest.raises(FileNotFoundError, match="missing"):
        read_scalars(tmp_path / "missing")


def test_an_unfinished_record_is_left_out_but_damage_is_an_error(tmp_path):
    path = tmp_path / NAME
    write(path, *(event(step, "loss", simple_value=1) for step in range(3)))
    data = path.read_bytes()
    for cut in range(1, 41):
        path.write_bytes(data[:-cut])
        assert len(rows(tmp_path)) == 2
    path.write_bytes(data.replace(b"loss", b"lose", 1))
    with pytest.raises(DecodeError, match="in record 1 of .*tfevents"):
        read_scalars(tmp_path)
    errors = []
    assert len(rows(tmp_path, on_damage=errors.append)) == 2 and len(errors) == 1


def test_a_scalar_must_be_one_number(tmp_path):
    write(tmp_path / NAME, event(1, "loss", "scalars", tensor=tensor([1, 2])))
    with pytest.raises(DecodeError, match="the scalar 'loss' is not one real number"):
        read_scalars(tmp_path)


def curve(logdir, tag="loss"):
    return [(step, value) for _, name, step, _, value in rows(logdir) if name == tag]


def attempt(steps, value, tag="loss"):
    return [event(step, tag, simple_value=value) for step in steps]


def restart(step):
    return Event.from_dict({"step": step, "session_log": {"status": "START"}})


@pytest.mark.parametrize("is_marked", [True, False])
def test_a_restart_abandons_later_steps(tmp_path, is_marked):
    write(tmp_path / NAME, *attempt(range(5), 1), *attempt([1, 4], 1, "rare"))
    write(tmp_path / f"{NAME}0", *[restart(2)] * is_marked, *attempt([2, 3], 2))
    write(tmp_path / "other" / NAME, *attempt([9], 3, "elsewhere"))
    assert curve(tmp_path) == [(0, 1), (1, 1), (2, 2), (3, 2)]
    assert curve(tmp_path, "rare") == [(1, 1)] + [(4, 1)] * (not is_marked)
    assert curve(tmp_path, "elsewhere") == [(9, 3)]


def test_a_step_that_goes_back_within_a_file_is_a_restart_only_in_old_logs(tmp_path):
    events = attempt([0, 1, 2, 1, 1], 1)
    write(tmp_path / NAME, *events)
    assert [step for step, _ in curve(tmp_path)] == [0, 1, 2, 1, 1]
    tfrecord.write(tmp_path / NAME, events)
    assert [step for step, _ in curve(tmp_path)] == [0, 1, 1]


@pytest.mark.slow
def test_random_restarts_give_tensorboards_curves(tmp_path):
    from tensorboard.backend.event_processing.plugin_event_accumulator import (
        EventAccumulator,
    )

    rng = random.Random(1)
    for run in range(30):
        folder, step = tmp_path / str(run), 0
        for file in range(4):
            events = []
            for _ in range(rng.randint(1, 2)):
                events.append(restart(step := rng.randint(0, step)))
                for step in range(step, step + rng.randrange(9)):  # noqa: B020
                    events += attempt([step], file, rng.choice("abc"))
            write(folder / f"{NAME}{file}", *events)
        theirs = EventAccumulator(str(folder)).Reload()
        for tag in theirs.Tags()["tensors"]:
            points = [
                (e.step, e.tensor_proto.float_val[0]) for e in theirs.Tensors(tag)
            ]
            assert curve(folder, tag) == points


@pytest.fixture(params=["{}", "file://{}"])
def experiments(tmp_path, request):
    folder = tmp_path / "my.tfevents [1]"
    for run in "exp1/train", "exp1/.eval", "exp2/train", "other":
        write(folder / run / NAME, *attempt([1], 1))
        (folder / run / "checkpoint").write_text("not events")
    return request.param.format(folder.as_posix())


@pytest.mark.parametrize(
    "pattern, runs",
    [
        ("", ["exp1/.eval", "exp1/train", "exp2/train", "other"]),
        ("/exp*", ["exp1/.eval", "exp1/train", "exp2/train"]),
        ("/*1/", ["exp1/.eval", "exp1/train"]),
        ("/**/train", ["exp1/train", "exp2/train"]),
        ("/**", ["exp1/.eval", "exp1/train", "exp2/train", "other"]),
        ("/exp?/*", ["exp1/train", "exp2/train"]),
        ("/*/train/*", ["exp1/train", "exp2/train"]),
        ("/**/events.out.*", ["exp1/train", "exp2/train", "other"]),
        ("/exp1/*/*tfevents*", ["train"]),
        ("/other/*", ["."]),
        (f"/other/{NAME}", ["."]),
    ],
)
def test_a_pattern_keeps_its_runs_apart(experiments, pattern, runs):
    assert [row[0] for row in rows(experiments + pattern)] == runs


@pytest.mark.parametrize("pattern", ["*", "./r*", "**/run", f"*/{NAME}"])
def test_a_relative_pattern(tmp_path, monkeypatch, pattern):
    write(tmp_path / "run" / NAME, *attempt([1], 1))
    monkeypatch.chdir(tmp_path)
    assert [row[0] for row in rows(pattern)] == ["run"]


@pytest.mark.parametrize("pattern", ["/none*", "/none"])
def test_a_pattern_that_matches_nothing(experiments, pattern):
    with pytest.raises(FileNotFoundError, match="none"):
        rows(experiments + pattern)


@pytest.mark.parametrize("form", ["{}", "{}/*", "file://{}"])
@pytest.mark.parametrize(
    "name", [".{}.crc", "._{}", "{}.md5", "{}@SynoEAStream", "plot_tfevents.py"]
)
def test_companion_files_are_passed_over(tmp_path, name, form):
    write(tmp_path / NAME, *attempt([1], 1))
    (tmp_path / name.format(NAME)).write_bytes(b"crc\0\0\0\2\0" + bytes(range(20)))
    assert curve(form.format(tmp_path.as_posix())) == [(1, 1)]


def test_a_log_is_not_taken_for_a_companion(tmp_path):
    write(tmp_path / NAME, *attempt([1], 1))
    write(tmp_path / f"{NAME}.v2", *attempt([2], 1))
    shutil.copy(tmp_path / NAME, tmp_path / f".{NAME}.Xq3Zt1")
    assert curve(tmp_path) == [(1, 1), (2, 1)]
    (tmp_path / f"{NAME}.1").write_bytes(bytes(range(40)))
    with pytest.raises(DecodeError, match=f"{NAME}.1"):
        rows(tmp_path)


@needs_posix
def test_links_are_followed_but_not_in_circles(tmp_path):
    write(tmp_path / "kept" / NAME, *attempt([1], 1))
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/run").symlink_to(tmp_path / "kept")
    (tmp_path / "kept/again").symlink_to(tmp_path / "logs")
    (tmp_path / "logs" / NAME).symlink_to(tmp_path / "gone")
    assert [row[0] for row in rows(tmp_path / "logs")] == ["run"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["scalars.tfevents", "taxi_train.tfevents"])
def test_real_logs_are_what_tensorboard_shows(corpus, name):
    from tensorboard.backend.event_processing import plugin_event_accumulator
    from tensorboard.util.tensor_util import make_ndarray

    path = corpus / "payloads" / "tensorflow" / name
    theirs = plugin_event_accumulator.EventAccumulator(
        str(path), tensor_size_guidance={"scalars": 0}, purge_orphaned_data=False
    ).Reload()
    expected = [
        (".", tag, each.step, each.wall_time, make_ndarray(each.tensor_proto).item())
        for tag in theirs.PluginTagToContent("scalars")
        for each in theirs.Tensors(tag)
    ]
    assert expected and sorted(rows(path)) == sorted(expected)


@pytest.mark.parametrize("ending", [".bak", ".partial", "_.gstmp", ".8aF3bC1d", "~"])
def test_an_unfinished_copy_does_not_cut_the_curve_short(tmp_path, ending):
    write(tmp_path / NAME, *attempt(range(9), 1))
    data = (tmp_path / NAME).read_bytes()
    (tmp_path / (NAME + ending)).write_bytes(data[: len(data) // 2])
    assert curve(tmp_path) == [(step, 1) for step in range(9)]
    # The copy may be the newer of the two.
    (tmp_path / NAME).write_bytes(data[: len(data) // 2])
    (tmp_path / (NAME + ending)).write_bytes(data)
    assert curve(tmp_path) == [(step, 1) for step in range(9)]


def test_runs_without_points_and_steps_at_the_limits(tmp_path):
    write(tmp_path / "empty" / NAME, restart(0))
    write(tmp_path / NAME, *attempt([-(2**63), 2**63 - 1], 1))
    assert curve(tmp_path) == [(-(2**63), 1), (2**63 - 1, 1)]
