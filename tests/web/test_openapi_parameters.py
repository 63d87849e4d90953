"""Each parameter that the document lists, sent as it says, reaches its field.

Google's classes say which field a name stands for, and what a value means.
"""

import re
from urllib.parse import quote

import httpx2
import pytest
from google.api import annotations_pb2
from google.protobuf import descriptor_pb2, descriptor_pool, json_format
from google.protobuf.message_factory import GetMessageClass

from protosmith import web
from protosmith.grpc._rpc import file_of

from .servers import echoing, from_text, generated, under_uvicorn

pytestmark = [pytest.mark.slow, pytest.mark.once]

TEXT = "a/b, c%2F&é:d"
AWKWARD = """
    import "google/protobuf/duration.proto";
    import "google/protobuf/struct.proto";
    import "google/protobuf/timestamp.proto";
    import "google/protobuf/wrappers.proto";
    message Page { string size = 1; map<int32, bool> marks = 2; Page next = 3; }
    message Query {
      string colour = 1 [json_name = "filter[colour]"];
      string width = 2 [json_name = "page.width"];
      string order = 3 [json_name = "$orderby"];
      Page page = 4;
      repeated string ids = 5;
      repeated google.protobuf.Timestamp times = 6;
      map<string, google.protobuf.Duration> waits = 7;
      google.protobuf.BoolValue is_open = 8;
      google.protobuf.NullValue nothing = 9;
      repeated Page pages = 10;
      bytes cursor = 11;
      string path = 12;
      oneof choice { int64 number = 13; Page chosen = 14; }
    }
    service Finder {
      rpc Find(Query) returns (Query) {
        option (google.api.http) = {
          get: "/find"
          additional_bindings {get: "/files/{path=**}"}
          additional_bindings {get: "/deep/{path=shelves/*/files/**}:read:all"}
          additional_bindings {get: "/many/{ids}/{number}"}
          additional_bindings {post: "/pages/{chosen.size}" body: "page"}
        };
      }
    }"""
REAL = {
    "temporal": ["temporal/api/workflowservice/v1/service.proto"],
    "googleapis": [
        "google/pubsub/v1/pubsub.proto",
        "google/longrunning/operations.proto",
        "google/cloud/bigquery/v2/job.proto",
        "google/cloud/aiplatform/v1/featurestore_service.proto",
        "google/spanner/admin/database/v1/spanner_database_admin.proto",
    ],
}


def example(schema, document):
    """A value that the schema allows, and that is no field's default."""
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    schema = schema.get("anyOf", [schema])[0]
    if schema["type"] == "array":
        return [example(schema["items"], document)] * 2
    if schema["type"] == "object":
        return {"7": example(schema["additionalProperties"], document)}
    if "enum" in schema:
        return schema["enum"][-1]
    if schema["type"] != "string":
        return True if schema["type"] == "boolean" else 7
    if "pattern" in schema:
        return next(t for t in ("7", "7s") if re.search(schema["pattern"], t))
    formats = {"byte": "+/8=", "date-time": "2020-01-02T03:04:05+01:00"}
    return formats.get(schema.get("format"), TEXT)


def text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


def pairs(name, value):
    if isinstance(value, dict):
        return [(f"{name}[{key}]", text(each)) for key, each in value.items()]
    return [(name, text(v)) for v in (value if isinstance(value, list) else [value])]


def fields_named(message, name):
    for field in message.fields:
        if name in (field.json_name, field.name):
            return [field]
    head, _, rest = name.partition(".")
    (field,) = fields_named(message, head)
    return [field, *fields_named(field.message_type, rest)]


def merge(request, fields, value):
    for field in reversed(fields):
        value = {field.name: value}
    json_format.ParseDict(value, request)


def follow_path(request, template, path, parameters, document):
    """The URL, with what its variables stand for put in the request."""
    schemas = {p["name"]: p["schema"] for p in parameters if p["in"] == "path"}
    values = {name: example(schema, document) for name, schema in schemas.items()}
    in_order = (values[name] for name in re.findall(r"\{(.*?)\}", path))
    for name, pattern in re.findall(r"\{([\w.]+)(?:=(.*?))?\}", template):
        if pattern.strip("*"):
            value = re.sub(r"\*+", lambda _: next(in_order), pattern)
        else:
            value = next(in_order)
        merge(request, fields_named(request.DESCRIPTOR, name), value)

    def spelled(match):
        return ",".join(quote(v, safe="") for _, v in pairs("", values[match[1]]))

    return re.sub(r"\{(.*?)\}", spelled, path)


def routes(service):
    for method in service.methods:
        first = method.GetOptions().Extensions[annotations_pb2.http]
        for rule in [first, *first.additional_bindings] if first.ByteSize() else []:
            verb = rule.WhichOneof("pattern")
            yield method, verb, getattr(rule, verb)


def shape(path):
    return re.sub(r"\*+|\{.*?\}", "*", re.sub(r"\{[\w.]+=(.*?)\}", r"\1", path))


def check(base):
    """Sends each parameter in a request of its own, and returns how many there were."""
    from openapi_spec_validator import OpenAPIV31SpecValidator

    calls, pool, count = [], descriptor_pool.DescriptorPool(), 0

    def add(file):
        for each in file.imports:
            add(each)
        pool.Add(descriptor_pb2.FileDescriptorProto.FromString(file.descriptor))

    add(file_of(base._stub))
    with (
        under_uvicorn(web.app(echoing(base, calls), validate=False)) as address,
        httpx2.Client(base_url=address, trust_env=False, timeout=60) as client,
    ):
        document = client.get("/openapi.json").json()
        OpenAPIV31SpecValidator(document).validate()
        used = re.findall(r"#/components/schemas/([\w.-]+)", str(document))
        assert set(used) == document["components"]["schemas"].keys()
        paths = {shape(path): path for path in document["paths"]}
        for method, verb, template in routes(
            pool.FindServiceByName(base._stub._service)
        ):
            path = paths[shape(template)]
            listed = document["paths"][path][verb].get("parameters", [])
            for parameter in [None, *(p for p in listed if p["in"] == "query")]:
                request, query = GetMessageClass(method.input_type)(), []
                url = follow_path(request, template, path, listed, document)
                if parameter is not None:
                    fields = fields_named(method.input_type, parameter["name"])
                    value = example(parameter["schema"], document)
                    if getattr(fields[-1].message_type, "name", "") == "FieldMask":
                        value = "*"
                    merge(request, fields, value)
                    query = pairs(parameter["name"], value)
                reply = client.request(verb, url, params=query)
                assert reply.status_code == 200, (url, query, reply.text)
                reached, received = calls.pop()
                assert reached == method.name
                arrived = request.FromString(received.encode())
                if verb == "patch" and "updateMask" not in dict(query):
                    # The body is empty, and so is the mask that it implies.
                    if (
                        hasattr(arrived, "update_mask")
                        and not arrived.update_mask.paths
                    ):
                        arrived.ClearField("update_mask")
                assert arrived == request, (url, query)
                count += 1
    return count


def test_awkward_names_and_templates(tmp_path):
    _, stubs = from_text(tmp_path, "openapi_awkward", AWKWARD)
    assert check(stubs.FinderAsyncServicer) > 70


@pytest.mark.parametrize("name", REAL)
def test_real_apis(corpus, tmp_path, name):
    root, out = corpus / "schemas" / name, tmp_path / f"parameters_{name}"
    names = [f.removesuffix(".proto").replace("/", ".") + "_grpc" for f in REAL[name]]
    flags = ["--no-comments", f"-I{root}", *(str(root / f) for f in REAL[name][1:])]
    modules = generated(root / REAL[name][0], out, *names, flags=flags)
    bases = [getattr(m, n) for m in modules for n in m.__all__ if "AsyncServicer" in n]
    assert sum(check(base) for base in bases) > 150
