"""The values of which tensors.json holds TensorFlow's encodings."""

import ml_dtypes
import numpy as np

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (2, 4, 8, 16, 32, 64)]
FLOAT8 = "e5m2 e4m3fn e4m3fnuz e4m3b11fnuz e5m2fnuz".split()
FLOATS = "float4_e2m1fn bfloat16 float16 float32 float64".split()
OTHERS = {
    "complex64": [1 - 2j, 0.5j, 3, 0],
    "complex128": [1 - 2j, 0.5j, 3, 0],
    "bool": [True, False, False, True],
    "object": [b"a\0", b"", "é".encode(), b"last"],
}
DTYPES = [*INTEGERS, *(f"float8_{name}" for name in FLOAT8), *FLOATS, *OTHERS]
# Graphs hold such constants, but no function of TensorFlow's writes one.
STRINGS_AS_CONTENT = bytes.fromhex("0807120412020804220c020002046100c3a96c617374")
FEATURES = {"id": [-(2**63), 7], "fare": [0.25], "name": [b"a\0", b""]}


def values_of(name):
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    if name in INTEGERS:
        limits = ml_dtypes.iinfo(dtype)
        return np.array([limits.min, limits.max, 1, 0], dtype)
    return np.array(OTHERS.get(name, [-1.5, 0.5, 4, 0]), dtype)
