import json

from ..support import CASES, both


def samples(case):
    """Each sample of a case, as our message and as Google's."""
    for sample in json.loads((CASES / case / "case.json").read_text("utf-8"))[
        "samples"
    ]:
        cls, google = both(CASES / case / "proto", sample["type"])
        data = bytes.fromhex(sample["hex"])
        yield cls.decode(data), google.FromString(data)
