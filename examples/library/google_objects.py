"""Trading messages with a library that keeps Google's classes."""

from google.protobuf import json_format, timestamp_pb2
from library_api.library_pb import Book

from protosmith.pb2 import from_pb2, to_pb2
from protosmith.wkt import Timestamp

# What such a library might return.
stamp = timestamp_pb2.Timestamp(seconds=1_700_000_000)
book = Book(title="Emma", added_at=from_pb2(stamp, Timestamp))

# With no `_pb2` module for the schema, the class is built from our own descriptors.
theirs = to_pb2(book)
print(json_format.MessageToDict(theirs))

theirs.page_count = 474
print(from_pb2(theirs, Book))
