"""Each step of a write fails in turn, on every kind of store."""

import itertools
import os
import traceback

import pytest

from protosmith import tfrecord

from ...support import needs_posix
from ..helpers import framed, numbered
from .stores import FAULTS

pytestmark = pytest.mark.once
OLD, NEW = numbered(6), numbered(6, 100)
layouts = pytest.mark.parametrize("shards", [None, 3])


def write(place, records, shards, name="x"):
    url = f"{place.url}/{name}"
    tfrecord.write(url, records, shards=shards, storage_options=place.options)


def stored(records, shards):
    if shards is None:
        return {"x": framed(tfrecord, records)}
    return {
        f"x-{n:05}-of-{shards:05}": framed(tfrecord, records[n::shards])
        for n in range(shards)
    }


def visible(place):
    return {name: data for name, data in place.contents().items() if name[0] != "."}


def attempt(place, shards, rule, name="x"):
    """The error of a write under this rule, if any, and the number of its steps."""
    with FAULTS.when(rule) as steps:
        try:
            write(place, NEW, shards, name)
        except OSError as error:
            told = "".join(traceback.format_exception(error))
            assert "open-sesame" not in told and ".tmp" not in str(error.filename)
            return error, len(steps)
    return None, len(steps)


@layouts
def test_one_failure_at_any_step_leaves_the_old_data(place, shards):
    write(place, OLD, shards)
    failures = 0
    for failing in itertools.count():
        error, steps = attempt(place, shards, lambda n, *_, at=failing: n == at)
        assert place.contents() == stored(OLD if error else NEW, shards), failing
        if steps <= failing:
            break
        failures += bool(error)
        if not error:
            write(place, OLD, shards)
    assert failures >= 3


@pytest.mark.slow
@pytest.mark.exhaustive
@layouts
def test_a_first_write_that_fails_leaves_nothing(place, shards):
    for failing in itertools.count():
        rule = lambda n, *_, at=failing: n == at  # noqa: E731
        error, steps = attempt(place, shards, rule, f"{failing}_")
        names = [
            name for name in place.contents() if name.startswith((".", f"{failing}_"))
        ]
        assert len(names) == (0 if error else shards or 1), failing
        if steps <= failing:
            break


@pytest.mark.parametrize("refused", range(3))
def test_a_shard_that_is_refused_every_time_leaves_the_old_set(place, refused):
    write(place, OLD, 3)
    name = f"x-{refused:05}-of-00003"
    error, _ = attempt(
        place, 3, lambda _, do, path: do == "put" and path.endswith(name)
    )
    assert error.filename.endswith(name)
    assert place.contents() == stored(OLD, 3)


@pytest.mark.slow
@pytest.mark.exhaustive
@layouts
def test_an_outage_from_any_step_on_mixes_nothing_and_is_repaired(place, shards):
    old, new = stored(OLD, shards), stored(NEW, shards)
    write(place, OLD, shards)
    for start in itertools.count():
        error, steps = attempt(place, shards, lambda n, *_, at=start: n >= at)
        found = visible(place)
        assert found == (old if error else new) or len(found) < len(old), start
        write(place, [], None, "other")
        after = {n: d for n, d in place.contents().items() if not n.startswith(".upl")}
        assert after == (old if error else new) | {"other": b""}, start
        if steps <= start:
            break
        remove(place, "other")
        if not error:
            write(place, OLD, shards)


def cut_off(place):
    """A write that ends for good just before the first shard takes its name."""
    last, outage = [], []

    def rule(_, action, path):
        if action == "put" and path.endswith("x-00002-of-00003"):
            last.append(path)
        elif last and action == "put" and path.endswith("x-00000-of-00003"):
            outage.append(path)
        return bool(outage)

    assert attempt(place, 3, rule)[0] and "x-00000-of-00003" not in visible(place)


@pytest.mark.parametrize("has_old", [False, True])
@pytest.mark.parametrize("numbers", [(0, 1, 2), (1, 2), (2,), (0,)], ids=str)
def test_recovery_leaves_what_others_have_written_since(place, has_old, numbers):
    import fsspec

    if has_old:
        write(place, OLD, 3)
    cut_off(place)
    for number in numbers:
        # Not through a cache, which would keep a copy among the contents.
        url = f"{place.url}/x-{number:05}-of-00003".rpartition("::")[2]
        system, path = fsspec.url_to_fs(url, **place.options)
        with system.open(path, "wb") as file:
            file.write(framed(tfrecord, numbered(2, 200 + number)))
    before = visible(place)
    write(place, [], None, "other")
    assert visible(place) == before | {"other": b""}
    hidden = [data for name, data in place.contents().items() if name.endswith(".old")]
    if len(numbers) == 3:
        assert not hidden
    elif has_old:
        assert sorted(hidden) == sorted(stored(OLD, 3).values())


@pytest.mark.parametrize("place", ["disk", "copying"], indirect=True)
def test_recovery_does_not_bring_back_a_set_that_was_deleted(place):
    write(place, OLD, 3)
    cut_off(place)
    for name in visible(place):
        remove(place, name)
    write(place, NEW, 2)
    assert place.contents() == stored(NEW, 2)


def remove(place, name):
    import fsspec

    system, path = fsspec.url_to_fs(f"{place.url}/{name}", **place.options)
    system.rm_file(path)


@layouts
@pytest.mark.parametrize("failure", [KeyError, KeyboardInterrupt])
def test_records_that_fail_leave_the_old_data(place, shards, failure):
    def records():
        yield from [bytes(100_000)] * 6
        raise failure

    write(place, OLD, shards)
    with pytest.raises(failure):
        write(place, records(), shards)
    assert place.contents() == stored(OLD, shards)


def test_a_file_is_rewritten_from_itself_and_read_afresh(place):
    def read():
        return tfrecord.read(f"{place.url}/x", bytes, storage_options=place.options)

    write(place, OLD, None)
    write(place, itertools.islice(read(), 4), None)
    assert place.contents() == stored(OLD[:4], None) and list(read()) == OLD[:4]


def test_a_write_leaves_the_drafts_of_a_live_one(place):
    def records():
        yield from [bytes(100_000)] * 3
        write(place, [], None, "other")
        yield from NEW

    write(place, records(), 3)
    assert place.contents() == stored([bytes(100_000)] * 3 + NEW, 3) | {"other": b""}


def test_shards_of_another_count_are_another_set(place):
    write(place, OLD, 3)
    write(place, NEW, 2)
    assert place.contents() == stored(OLD, 3) | stored(NEW, 2)
    with pytest.raises((OSError, ValueError), match="of-0000"):
        next(tfrecord.read(f"{place.url}/x-*", bytes, storage_options=place.options))


@needs_posix
@pytest.mark.parametrize(
    "place",
    ["disk", "file"]
    + [pytest.param(name, marks=pytest.mark.slow) for name in ("sshfs", "paramiko")],
    indirect=True,
)
def test_owner_group_mode_and_link_are_kept(place):
    def access():
        status = real.stat()
        return status.st_uid, status.st_gid, status.st_mode

    real = place.folder.parent / "real"
    real.write_bytes(b"")
    (place.folder / "x").symlink_to(real)
    if os.geteuid() == 0:
        os.chown(real, 4321, 4322)
    real.chmod(0o640)
    before = access()
    with FAULTS.when(lambda *_: False) as steps:
        write(place, NEW, None)
    assert access() == before and real.read_bytes() == framed(tfrecord, NEW)
    actions = [action for action, _ in steps]
    assert actions.index("write") < actions.index("fsync") < actions.index("put")


@pytest.mark.slow
def test_an_account_that_may_only_upload_can_write_new_files(bucket):
    def rule(_, action, path):
        return action not in ("put", "PUT", "POST") or "/x" not in path

    for shards in (None, 3):
        assert attempt(bucket, shards, rule)[0] is None
    assert bucket.contents() == stored(NEW, None) | stored(NEW, 3)


@pytest.mark.slow
@pytest.mark.parametrize("records", [NEW, []])
@pytest.mark.parametrize("denied", [("GET", "HEAD"), ("GET", "HEAD", "DELETE")])
def test_an_account_that_cannot_back_shards_up_replaces_none(bucket, denied, records):
    write(bucket, OLD, 3)
    with FAULTS.when(lambda _, action, path: action in denied):
        with pytest.raises(OSError):
            write(bucket, records, 3)
        write(bucket, OLD, None)
        write(bucket, NEW, None)
    assert visible(bucket) == stored(OLD, 3) | stored(NEW, None)


@pytest.mark.slow
def test_a_write_that_could_not_tidy_up_is_never_undone(bucket):
    assert attempt(bucket, 3, lambda _, action, path: action == "DELETE")[0] is None
    remove(bucket, "x-00000-of-00003")
    write(bucket, [], None, "other")
    assert len(visible(bucket)) == 3


@pytest.mark.slow
def test_an_upload_is_not_left_to_a_later_transaction(bucket):
    import fsspec

    write(bucket, OLD, 3)
    assert not fsspec.filesystem("s3", **bucket.options).transaction.files
