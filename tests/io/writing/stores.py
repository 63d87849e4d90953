"""Stores whose every step can be made to fail, and a look at their files from behind."""

import asyncio
import contextlib
import errno
import os
import threading
from dataclasses import dataclass, field
from pathlib import Path


class Faults:
    """Each step is told to `rule`, with its number, and fails if that says so."""

    def __init__(self):
        self.rule, self.steps = None, []

    @contextlib.contextmanager
    def when(self, rule):
        self.rule, self.steps = rule, []
        try:
            yield self.steps
        finally:
            self.rule = None

    def fails(self, action, path):
        if self.rule is None:
            return False
        self.steps.append((action, str(path)))
        return self.rule(len(self.steps) - 1, action, str(path))

    def wrap(self, action, function, path_at=0):
        def step(*arguments, **options):
            if self.fails(action, arguments[path_at]):
                raise OSError(errno.EIO, "injected")
            return function(*arguments, **options)

        return step


FAULTS = Faults()


@dataclass
class Place:
    url: str
    # Gives every file's bytes by its name, without the code under test.
    contents: object
    options: dict = field(default_factory=dict)
    folder: Path | None = None


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def break_disk(monkeypatch):
    from protosmith._io.replacing import disk

    for name in ("open", "unlink", "fsync", "listdir", "chmod"):
        monkeypatch.setattr(os, name, FAULTS.wrap(name, getattr(os, name)))
    monkeypatch.setattr(os, "replace", FAULTS.wrap("put", os.replace, 1))
    monkeypatch.setattr(os, "link", FAULTS.wrap("link", os.link, 1))
    monkeypatch.setattr(disk, "write_all", FAULTS.wrap("write", disk.write_all))


def memory_system(kind):
    """`copying` has fsspec's `mv`, `renaming` its own, and `closing` acts as adlfs does."""
    from fsspec.implementations.memory import MemoryFileSystem
    from fsspec.spec import AbstractBufferedFile

    class Blob(AbstractBufferedFile):
        def _upload_chunk(self, final=False):
            if final:
                FAULTS.wrap("put", lambda path: None)(self.path)
                MemoryFileSystem._open(self.fs, self.path, "wb").write(
                    self.buffer.getvalue()
                )
            return final

    class System(MemoryFileSystem):
        protocol = ("faulty", "abfs") if kind == "closing" else "faulty"
        store, pseudo_dirs, cachable = {}, [""], False
        info = FAULTS.wrap("info", MemoryFileSystem.info, 1)
        rm_file = FAULTS.wrap("remove", MemoryFileSystem.rm_file, 1)
        cp_file = FAULTS.wrap("put", MemoryFileSystem.cp_file, 2)

        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(path.removeprefix("faulty://"))

        def _open(self, path, mode="rb", **options):
            FAULTS.wrap("open", lambda path: None)(path)
            if kind == "closing" and mode == "wb":
                return Blob(self, path, mode)
            return super()._open(path, mode, **options)

    def mv(self, source, target):
        # As HDFS does, it quietly declines to replace a file.
        if target not in self.store:
            self.store[target] = self.store.pop(source)

    if kind == "renaming":
        System.mv = FAULTS.wrap("put", mv, 2)
    return System


def faulty_s3(moto):
    def application(environ, start_response):
        method, query = environ["REQUEST_METHOD"], environ["QUERY_STRING"]
        completes = method == "POST" and "uploadId" in query
        action = "put" if completes or (method == "PUT" and not query) else method
        if not FAULTS.fails(action, environ["PATH_INFO"]):
            return moto(environ, start_response)
        environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        # No client tries this again.
        start_response("403 Forbidden", [("Content-Type", "application/xml")])
        body = b"<Error><Code>AccessDenied</Code><Message>injected</Message></Error>"
        return [] if method == "HEAD" else [body]

    return application


@contextlib.contextmanager
def sftp_server():
    """Gives its port. The user `basic` finds none of OpenSSH's extensions."""
    import asyncssh

    class Login(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return password == "open-sesame"

    def step(method, action, path_at=0):
        def run(self, *arguments):
            is_basic = self.channel.get_extra_info("username") == "basic"
            if is_basic and method in ("posix_rename", "fsync"):
                raise asyncssh.SFTPOpUnsupported("Operation unsupported")
            path = arguments[path_at]
            if FAULTS.fails(action, os.fsdecode(getattr(path, "name", path))):
                raise asyncssh.SFTPFailure("injected")
            return getattr(asyncssh.SFTPServer, method)(self, *arguments)

        return run

    names = "open", "write", "close", "fsync", "stat", "setstat", "remove"
    methods = {name: step(name, name) for name in names}
    methods |= {name: step(name, "put", 1) for name in ("rename", "posix_rename")}

    async def listen():
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            config=None,
            server_factory=Login,
            server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
            sftp_factory=type("Files", (asyncssh.SFTPServer,), methods),
        )

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield server.get_port()
    loop.call_soon_threadsafe(server.close)
