"""Take sharded TFRecords to Parquet, and ask DuckDB and Dask the same question.

python -m examples.taxi_tables FOLDER
"""

import sys

import duckdb
import pyarrow.parquet as pq

from protosmith import dask, tensorflow, tfrecord

shards, parquet = f"{sys.argv[1]}/trips", f"{sys.argv[1]}/trips.parquet"
companies = ["Flash", "Sun", "Yellow"]
trips = ({"company": companies[n % 3], "fare": n % 40 / 4} for n in range(10_000))
tfrecord.write(shards, map(tensorflow.to_example, trips), shards=4)

features = {"company": "string", "fare": "float"}
reader = tensorflow.read_examples(f"{shards}@4", features=features)
with pq.ParquetWriter(parquet, reader.schema) as writer:
    for batch in reader:
        writer.write_batch(batch)
query = "select company[1], sum(fare[1]) from read_parquet(?) group by 1 order by 1"
print("DuckDB:", dict(duckdb.execute(query, [parquet]).fetchall()))

frame = dask.read_examples(f"{shards}@4", features=features).explode(list(features))
print("Dask:  ", frame.groupby("company", sort=True)["fare"].sum().compute().to_dict())
