"""Writers that are killed, and writers that run at the same time."""

import contextlib
import itertools
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from protosmith import tfrecord
from protosmith._io.replacing import leftovers

from ...support import needs_posix
from .stores import FAULTS, break_disk, files_in
from .test_failures import NEW, OLD, stored, write

pytestmark = [pytest.mark.once, needs_posix]
forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

JOB = """
import json, sys
from protosmith import tfrecord

def records():
    yield from [bytes(9 << 20)] * 2
    print("half way", flush=True)
    input()

tfrecord.write(sys.argv[1], records(), shards=2, storage_options=json.loads(sys.argv[2]))
"""


def in_child(function):
    """The exit status of a forked child that calls it."""
    if not (child := os.fork()):
        try:
            function()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def kill_at(step):
    def run():
        with FAULTS.when(lambda number, *_: number == step and os._exit(9)):
            tfrecord.write("x", NEW, shards=3)

    return in_child(run)


@forks
@pytest.mark.slow
@pytest.mark.parametrize("has_links", [True, False])
def test_a_kill_at_any_step_mixes_nothing_and_the_next_write_repairs_it(
    monkeypatch, has_links
):
    def no_link(*_, **__):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(os, "link", no_link)
    break_disk(monkeypatch)
    old, new, gaps = stored(OLD, 3), stored(NEW, 3), 0
    for step in itertools.count():
        tfrecord.write("x", OLD, shards=3)
        status = kill_at(step)
        found = {name: data for name, data in files_in(".").items() if name[0] != "."}
        if found not in (old, new):
            gaps += 1
            with pytest.raises(FileNotFoundError):
                next(tfrecord.read("x@3", bytes))
        tfrecord.write("other", [])
        os.remove("other")
        assert files_in(".") == (new if found == new else old), step
        if status == 0:
            break
        assert status == 9
    assert gaps >= 3


def kill_before_the_guard():
    def run():
        def is_last(_, action, path):
            return action == "put" and path.endswith("x-00000-of-00003")

        with FAULTS.when(lambda *step: is_last(*step) and os._exit(9)):
            tfrecord.write("x", NEW, shards=3)

    assert in_child(run) == 9


@forks
def test_the_list_of_what_a_killed_writer_left_is_refused(monkeypatch):
    break_disk(monkeypatch)
    tfrecord.write("x", OLD, shards=3)
    kill_before_the_guard()
    with pytest.raises(FileNotFoundError, match="has not ended"):
        next(tfrecord.read(sorted(Path().glob("x*")), bytes))


@forks
def test_the_old_shards_of_a_set_that_links_scatter_are_never_swept(monkeypatch):
    break_disk(monkeypatch)
    os.mkdir("far")
    os.symlink("far/x", "x-00001-of-00003")
    tfrecord.write("x", OLD, shards=3)
    kill_before_the_guard()
    for name in "other", "far/other":
        tfrecord.write(name, [])
    kept = {path.read_bytes() for path in Path().rglob(".*.kept")}
    assert kept == set(stored(OLD, 3).values())


@pytest.mark.slow
@pytest.mark.parametrize("place", ["disk", "s3", "sshfs"], indirect=True)
def test_the_next_write_removes_a_killed_writers_drafts_and_no_live_ones(place):
    @contextlib.contextmanager
    def job(name):
        command = [sys.executable, "-c", JOB, f"{place.url}/{name}"]
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        with subprocess.Popen(
            [*command, json.dumps(place.options)], **pipes
        ) as running:
            assert running.stdout.readline()
            yield running

    with job("live") as live:
        drafts = set(place.contents())
        with job("killed") as killed:
            killed.kill()
            killed.wait()
        assert set(place.contents()) > drafts
        write(place, [], None)
        assert set(place.contents()) == drafts | {"x"}
        live.communicate(b"\n")
    assert live.returncode == 0
    assert set(place.contents()) == {"x", "live-00000-of-00002", "live-00001-of-00002"}


def test_another_machines_drafts_get_a_day():
    stem = ".protosmith" + "-00000001" * 4 + "-" + "0" * 12
    names = [stem + "-0.tmp", stem + ".lock"]
    for name in names:
        Path(name).touch()
    tfrecord.write("x", [])
    assert sorted(os.listdir()) == [*names, "x"]
    for name in names:
        os.utime(name, (0, 0))
    tfrecord.write("x", [])
    assert os.listdir() == ["x"]


def test_a_journal_reaches_no_other_folder():
    os.mkdir("data")
    Path("precious").touch()
    stem = f"data/{leftovers.new_stem()}"
    Path(stem + ".lock").touch()
    sign = [0, os.stat("precious").st_mtime_ns]
    rows = [[name, False, False, sign] for name in ("x", "../precious")]
    Path(stem + ".journal").write_text(json.dumps(rows))
    tfrecord.write("data/y", [])
    assert os.path.exists("precious") and os.listdir("data") == ["y"]


def test_writers_of_one_set_take_turns():
    def job(number):
        tfrecord.write("x", [b"%d" % number] * 8, shards=8)

    for _ in range(3):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(job, range(8)))
        assert len(set(tfrecord.read("x@8", bytes))) == 1 and len(os.listdir()) == 8


@forks
def test_a_forked_child_that_exits_leaves_the_drafts_alone():
    def records():
        yield OLD[0]
        if not (child := os.fork()):
            sys.exit()
        os.waitpid(child, 0)
        yield from OLD[1:]

    try:
        tfrecord.write("x", records())
    except SystemExit:
        os._exit(0)
    assert files_in(".") == stored(OLD, None)


def test_a_draft_that_is_removed_fails_the_write():
    def records():
        yield from [bytes(100_000)] * 2
        for draft in Path().glob(".*.tmp"):
            draft.unlink()
        yield from [bytes(100_000)] * 2

    tfrecord.write("x", OLD, shards=2)
    with pytest.raises(FileNotFoundError):
        tfrecord.write("x", records(), shards=2)
    assert files_in(".") == stored(OLD, 2)


def test_a_large_folder_is_not_listed_for_every_file(monkeypatch):
    listings = []
    monkeypatch.setattr(os, "listdir", lambda _: listings.append(1) or ["x"] * 5000)
    for number in range(22):
        tfrecord.write(str(number), [])
    assert len(listings) == 2


@forks
@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize(
    "owner, group, mode, is_written",
    [
        (1001, 2000, 0o664, True),
        (1000, 2001, 0o644, True),
        # The group would lose its access, and the writer's own would gain it.
        (1000, 2001, 0o640, False),
        (1001, 2000, 0o644, False),
    ],
)
def test_a_user_who_cannot_keep_the_owner_changes_nobodys_access(
    owner, group, mode, is_written
):
    def as_user():
        os.chroot(".")
        os.setgroups([2000])
        os.setgid(1000)
        os.setuid(1000)
        tfrecord.write("x", NEW)

    tfrecord.write("x", OLD)
    os.chmod(".", 0o777)
    os.chown("x", owner, group)
    os.chmod("x", mode)
    assert in_child(as_user) == (0 if is_written else 1)
    assert files_in(".") == stored(NEW if is_written else OLD, None)
    assert os.stat("x").st_mode & 0o777 == mode
    assert group != 2000 or os.stat("x").st_gid == group


@pytest.mark.skipif(sys.platform != "linux", reason="needs extended attributes")
def test_extended_attributes_are_kept():
    Path("x").touch()
    try:
        os.setxattr("x", "user.origin", b"sensor")
    except OSError:
        pytest.skip("this file system has none")
    tfrecord.write("x", NEW)
    assert os.getxattr("x", "user.origin") == b"sensor"
