"""The order schemas, as our classes and as protoc's `_pb2` modules."""

import functools
import subprocess
import sys
import tempfile

from ..grpc.stubs import imported
from ..support import SCHEMAS, ours

ORDERS = SCHEMAS / "orders"


def our(name):
    return ours(ORDERS).message(f"orders.{name}")


@functools.cache
def order_pb2():
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-P", "-m", "grpc_tools.protoc", f"-I{ORDERS}"]
        command += [f"--python_out={folder}", *ORDERS.rglob("*.proto")]
        subprocess.run(command, check=True)
        return imported(folder, "orders.order_pb2")[0]
