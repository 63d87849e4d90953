"""What a failed request says, and what it does not."""

import errno
import socket
import traceback

import pytest

from protosmith import DecodeError, tfrecord
from protosmith._io import shards_of, without_secrets

from ..cli.helpers import run
from .helpers import framed, numbered

SECRET = "hunter" + "2"


def told(error):
    """All that a log or an error reporter may show."""
    text = "".join(traceback.format_exception(error))
    while error is not None:
        text += f"{error!r} {error.args} {getattr(error, 'filename', '')}"
        error = error.__cause__ or error.__context__
    return text


@pytest.mark.parametrize(
    "url, shown",
    [
        ("https://me:pw@host/a?sig=x#y", "https://host/a"),
        ("https://token@host", "https://host"),
        ("https://me:p@ss@host:80/a@2", "https://host:80/a@2"),
        ("https://host/a?token", "https://host/a"),
        ("s3://key:se/cr+et@bucket/a@2", "s3://bucket/a@2"),
        ("ftp://:pw@host/a", "ftp://host/a"),
        ("webhdfs://token@host:9870/a?delegation=x", "webhdfs://host:9870/a"),
        ("az://box/a-?.gz?sv=1&sig=x/y", "az://box/a-?.gz"),
        (
            "zip://a?::cache::https://me:pw@host/a.zip?b",
            "zip://a?::cache::https://host/a.zip",
        ),
        ("https://host:80/a@2", None),
        ("memory://train@4", None),
        ("zip://a@2::file:///x@y/z.zip", None),
        ("s3://bucket/year=202?/day=1/*", None),
        ("abfs://box@account.dfs.core.windows.net/a", None),
    ],
)
def test_names(url, shown):
    assert without_secrets(url) == (shown or url)


SIGNED = "http://{host}/{name}?sig={secret}%2F&se=1"
FORMS = [SIGNED, "http://me:{secret}@{host}/{name}", "http://{secret}@{host}/{name}"]
FORMS += [f"simplecache::{SIGNED}", "http://{host}/{name}?{secret}"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["x", "x@2", "x*", "*/x"])
@pytest.mark.parametrize(
    "status, code", [(404, errno.ENOENT), (403, errno.EACCES), (503, errno.EIO)]
)
@pytest.mark.once
def test_a_refusal_is_no_absence_and_has_no_secret(web, form, name, status, code):
    web.status = lambda path: status
    url = form.format(host=web.url[7:], name=name, secret=SECRET)
    for read in tfrecord.read, tfrecord.Records:
        with pytest.raises(OSError) as caught:
            list(read(url, bytes))
        assert caught.value.errno == code and SECRET not in told(caught.value)


def test_one_folder_that_is_refused_fails_the_pattern(web, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        tfrecord.write(tmp_path / name / "x", numbered(1))
    web.status = lambda path: 503 if path.startswith("/b") else None
    with pytest.raises(OSError, match="503"):
        list(tfrecord.read(f"{web.url}/**/x", bytes))


def test_each_shard_is_signed_and_none_is_named_so(web, tmp_path):
    web.status = lambda path: None if f"sig={SECRET}" in path else 403
    tfrecord.write(tmp_path / "x.gz", numbered(2), shards=2)
    url = f"{web.url}/x.gz@2?sig={SECRET}"
    assert list(tfrecord.read(url, bytes)) == numbered(2)
    assert SECRET not in repr(shards_of(url))
    (tmp_path / "y").write_bytes(framed(tfrecord, numbered(2))[:-1])
    with pytest.raises(DecodeError) as caught:
        list(tfrecord.read([f"{web.url}/y?sig={SECRET}"], bytes))
    assert f"of {web.url}/y" in str(caught.value) and SECRET not in told(caught.value)


@pytest.mark.parametrize(
    "form",
    [
        *FORMS,
        "ftp://me:{secret}@{host}/x",
        "ftp://me:{secret}/more@{host}/x",
        "nosuch://me:{secret}@{host}/x?token={secret}",
        "http:/me:{secret}@{host}/x",
        "memory://nothing?token={secret}",
    ],
)
def test_an_address_that_does_not_answer(form):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unheard.getsockname()[1]}"
        url = form.format(host=host, name="x", secret=SECRET)
        with pytest.raises(OSError) as caught:
            list(tfrecord.read(url, bytes))
        assert SECRET not in told(caught.value) + run("inspect", url).output
    assert form not in FORMS or caught.value.errno == errno.EIO


@pytest.mark.slow
@pytest.mark.parametrize("client", ["sshfs", "paramiko"])
@pytest.mark.once
def test_a_wrong_password(sftp_url, client):
    url, options = sftp_url(client)
    with pytest.raises(OSError) as caught:
        wrong = url.replace(":open-sesame@", f":{SECRET}@")
        list(tfrecord.read(f"{wrong}/x*", bytes, storage_options=options))
    assert caught.value.errno != errno.ENOENT and SECRET not in told(caught.value)


@pytest.mark.parametrize("cache", ["simplecache", "filecache"])
def test_a_cache_keeps_no_download_that_was_cut(web, tmp_path, cache):
    tfrecord.write(tmp_path / "x", numbered(4))
    url = f"{cache}::{web.url}/x"
    options = {cache: {"cache_storage": str(tmp_path / "cache")}}
    web.cut_at = 48
    with pytest.raises(OSError):
        list(tfrecord.read(url, bytes, storage_options=options))
    web.cut_at = None
    assert list(tfrecord.read(url, bytes, storage_options=options)) == numbered(4)


def test_random_access_to_a_server_that_ignores_ranges(web, tmp_path):
    tfrecord.write(tmp_path / "x", numbered(4))
    web.takes_ranges = False
    assert tfrecord.Records(f"{web.url}/x", bytes)[2] == numbered(4)[2]


@pytest.mark.parametrize("form", FORMS)
def test_a_failed_write_has_no_secret_either(web, form, tmp_path):
    web.status = lambda path: 403
    url = form.format(host=web.url[7:], name="x.tfrecord", secret=SECRET)
    for shards in None, 2:
        with pytest.raises((OSError, ValueError)) as caught:
            tfrecord.write(url, numbered(1), shards=shards)
        assert SECRET not in told(caught.value)
    tfrecord.write(source := tmp_path / "a.tfrecord", numbered(1))
    for places in [str(source), "-o", url], [url, "--to", "jsonl"]:
        done = run("convert", *places, "--type", "StringValue")
        assert done.exit_code == 2 and SECRET not in done.output
