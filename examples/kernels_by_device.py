"""List the ops of a TensorFlow kernel registry by device.

    python -m examples.kernels_by_device [FILE]

FILE holds a binary KernelList. Without it, a small registry stands in.
"""

import argparse
from collections import defaultdict
from pathlib import Path

from generated.tensorflow.core.framework.kernel_def_pb import KernelList

SAMPLE = """
kernel {
  op: "MatMul"
  device_type: "CPU"
  constraint { name: "T" allowed_values { list { type: [DT_FLOAT, DT_INT32] } } }
}
kernel {
  op: "MatMul"
  device_type: "GPU"
  constraint { name: "T" allowed_values { list { type: DT_HALF } } }
}
kernel { op: "NoOp" device_type: "CPU" }
"""


def types_by_device(registry: KernelList) -> dict[str, dict[str, set[str]]]:
    """For each device and op, the data types that its kernels are limited to."""
    devices: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for kernel in registry.kernel:
        types = devices[kernel.device_type].setdefault(kernel.op, set())
        for constraint in kernel.constraint:
            if constraint.allowed_values and constraint.allowed_values.list:
                types.update(type.name for type in constraint.allowed_values.list.type)
    return devices


def main() -> None:
    parser = argparse.ArgumentParser(description="List a kernel registry by device.")
    parser.add_argument("file", nargs="?", type=Path, help="a binary KernelList")
    file = parser.parse_args().file
    if file is None:
        registry = KernelList.from_text(SAMPLE)
    else:
        registry = KernelList.decode(file.read_bytes())
    for device, ops in sorted(types_by_device(registry).items()):
        print(f"{device} ({len(ops)})")
        for op, types in sorted(ops.items()):
            print(f"  {op}", *sorted(types))


if __name__ == "__main__":
    main()
