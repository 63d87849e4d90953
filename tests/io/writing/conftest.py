import pytest

from . import stores
from .stores import Place, files_in

_QUICK = ["disk", "copying", "renaming", "closing"]
_WRAPPED = ["file", "simplecache", "filecache"]
_SERVED = ["s3", "sshfs", "paramiko", "sshfs-basic", "paramiko-basic"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(
    params=[
        *_QUICK,
        *(pytest.param(n, marks=pytest.mark.slow) for n in _WRAPPED + _SERVED),
    ]
)
def place(request, tmp_path, monkeypatch):
    """An empty folder of each kind of store."""
    import fsspec

    kind, folder = request.param, tmp_path / "data [1]"
    if kind == "s3":
        return request.getfixturevalue("bucket")
    folder.mkdir()
    if kind in ("disk", "file"):
        stores.break_disk(monkeypatch)
        url = str(folder) if kind == "disk" else f"file://{folder.as_posix()}"
        return Place(url, lambda: files_in(folder), folder=folder)
    if kind in _SERVED:
        url, options = request.getfixturevalue("sftp_url")(*kind.split("-"))
        return Place(f"{url}/{folder.name}", lambda: files_in(folder), options, folder)
    system = stores.memory_system(kind)
    fsspec.register_implementation("faulty", system, clobber=True)

    def contents():
        return {n.rpartition("/")[2]: f.getvalue() for n, f in system.store.items()}

    if kind.endswith("cache"):
        options = {kind: {"cache_storage": str(folder), "skip_instance_cache": True}}
        return Place(f"{kind}::faulty://data", contents, options)
    return Place("faulty://data [1]", contents)


@pytest.fixture
def bucket(s3, server):
    """Unfinished uploads count among its contents."""
    import boto3

    (url, options), name = s3, s3[0].removeprefix("s3://")
    client = boto3.client(
        "s3",
        endpoint_url=server.url,
        aws_access_key_id="dummy",
        aws_secret_access_key="dummy",
    )

    def contents():
        objects = client.list_objects_v2(Bucket=name).get("Contents", [])
        uploads = client.list_multipart_uploads(Bucket=name).get("Uploads", [])
        return {
            key.rpartition("/")[2]: client.get_object(Bucket=name, Key=key)[
                "Body"
            ].read()
            for key in (entry["Key"] for entry in objects)
        } | {f".upload {upload['UploadId']}": b"" for upload in uploads}

    return Place(f"{url}/data", contents, options)
