import numpy as np
import pytest

from protosmith import DecodeError, tfrecord
from protosmith.tensorflow import Event, from_numpy, read_scalars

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
