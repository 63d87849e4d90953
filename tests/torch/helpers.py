from protosmith import tfrecord
from protosmith.tensorflow import Dense, Example, Ragged

# Uneven, so that no dealing out of whole shards is fair.
SHARD_SIZES = 61, 3, 0, 17
COUNT = sum(SHARD_SIZES)
IDS = {"id": Dense("int64")}
FEATURES = IDS | {
    "point": Dense("float", (2,)),
    "name": Dense("string"),
    "blob": Dense("bytes", (1,)),
    "stops": Ragged("int64"),
    "words": Ragged("string"),
}


def example(n):
    feature = {
        "id": {"int64_list": {"value": [n]}},
        "point": {"float_list": {"value": [n, 0.5]}},
        "name": {"bytes_list": {"value": [f"é{n}".encode()]}},
        "blob": {"bytes_list": {"value": [bytes([n, 0])]}},
        "stops": {"int64_list": {"value": [n] * (n % 3)}},
        "words": {"bytes_list": {"value": [b"w"] * (n % 2)}},
    }
    return Example(features={"feature": feature})


def write_shards(folder, sizes=SHARD_SIZES, ending=""):
    start = 0
    for index, size in enumerate(sizes):
        records = map(example, range(start, start + size))
        tfrecord.write(folder / f"x-{index}{ending}", records)
        start += size
    return str(folder / "x-*")


def ids(batches):
    return [batch["id"].tolist() for batch in batches]


def flat(lists):
    return [each for some in lists for each in some]
