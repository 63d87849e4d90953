"""Servers on this machine: S3, HTTP and SFTP."""

import functools
import http.server
import os
import re
import threading
import uuid

import pytest

from .writing import stores


class Link:
    """The server's application, whose downloads can be cut at a byte of the object."""

    def __init__(self, application):
        self._application = application
        self.cut_at = None

    def __call__(self, environ, start_response):
        body = self._application(environ, start_response)
        if self.cut_at is None or environ["REQUEST_METHOD"] != "GET":
            return body
        start = int(environ.get("HTTP_RANGE", "bytes=0-")[6:].partition("-")[0])
        # The headers promise it all, and the server closes after each response.
        return [b"".join(body)[: max(0, self.cut_at - start)]]


@pytest.fixture(scope="session")
def server():
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    link = Link(stores.faulty_s3(DomainDispatcherApplication(create_backend_app)))
    with make_server("127.0.0.1", 0, link, threaded=True) as running:
        threading.Thread(target=running.serve_forever).start()
        link.url = f"http://127.0.0.1:{running.port}"
        yield link
        running.shutdown()


@pytest.fixture
def s3(server, monkeypatch):
    """A new bucket's URL, and its options. No client looks further for an account."""
    import fsspec

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in dict(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_ACCESS_KEY_ID="dummy",
        AWS_SECRET_ACCESS_KEY="dummy",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ENDPOINT_URL=server.url,
        NO_PROXY="127.0.0.1",
    ).items():
        monkeypatch.setenv(name, value)
    server.cut_at = None
    options = dict(endpoint_url=server.url, key="dummy", secret="dummy")
    fsspec.filesystem("s3", **options).mkdir(bucket := uuid.uuid4().hex)
    return f"s3://{bucket}", options


class Files(http.server.SimpleHTTPRequestHandler):
    """The standard library's file server, with ranges, and failures on demand."""

    def send_head(self):
        if status := self.server.status(self.path):
            return self.send_error(status)
        path = self.translate_path(self.path)
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if not (asked and self.server.takes_ranges and os.path.isfile(path)):
            return super().send_head()
        with open(path, "rb") as file:
            data = file.read()[int(asked[1]) : int(asked[2]) + 1]
        self.send_response(206)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def copyfile(self, source, target):
        target.write(source.read(self.server.cut_at))

    def log_message(self, *_):
        pass


@pytest.fixture
def web(tmp_path):
    """Serves `tmp_path`."""
    handler = functools.partial(Files, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        running.url = f"http://127.0.0.1:{running.server_port}"
        running.status, running.takes_ranges = lambda path: None, True
        running.cut_at = None
        threading.Thread(target=running.serve_forever, args=[0.005]).start()
        yield running
        running.shutdown()


@pytest.fixture(scope="session")
def sftp_port():
    with stores.sftp_server() as port:
        yield port


@pytest.fixture
def sftp_url(sftp_port, tmp_path, monkeypatch):
    """Gives the URL of `tmp_path` and its options, for one client. It uses no key."""
    from fsspec.implementations.sftp import SFTPFileSystem
    from fsspec.registry import _registry
    from sshfs import SSHFileSystem

    def through(client, user="full"):
        system, options = {
            "sshfs": (
                SSHFileSystem,
                dict(client_keys=None, agent_path=None, config=None),
            ),
            "paramiko": (SFTPFileSystem, dict(look_for_keys=False, allow_agent=False)),
        }[client]
        monkeypatch.setitem(_registry, "ssh", system)
        return f"ssh://{user}:open-sesame@127.0.0.1:{sftp_port}{tmp_path}", options

    return through
