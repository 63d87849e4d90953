"""Every binding of real services routes to its method. Google's classes are the oracle."""

import itertools
import re

import pytest
from google.api import annotations_pb2
from google.protobuf import json_format, message_factory

from protosmith import web

from ..support import google_pool
from .servers import echoing, generated, in_process

pytestmark = [pytest.mark.slow, pytest.mark.once]

APIS = {
    "temporal": [
        "temporal/api/workflowservice/v1/service.proto",
        "temporal/api/operatorservice/v1/service.proto",
    ],
    "googleapis-compute": ["google/cloud/compute/v1/compute.proto"],
}


def filled(message, depth=2):
    """The message with a value in each of its singular scalars, down to a depth."""
    for field in message.DESCRIPTOR.fields:
        if field.is_repeated:
            continue
        if field.message_type is None:
            setattr(message, field.name, value_for(field))
        elif depth > 1 and field.message_type.file.package != "google.protobuf":
            filled(getattr(message, field.name), depth - 1)
    return message


def value_for(field):
    if field.enum_type is not None:
        return field.enum_type.values[-1].number
    values = {field.TYPE_STRING: f"a {field.name}", field.TYPE_BYTES: b"\xff"}
    return True if field.type == field.TYPE_BOOL else values.get(field.type, 7)


def flattened(fields, prefix=""):
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def as_http(rule, request):
    """Puts values for the path in the request, and returns the arguments of a call."""
    verb, in_path = rule.WhichOneof("pattern"), {}

    def substitute(match):
        *above, last = match[1].split(".")
        holder = request
        for name in above:
            holder = getattr(holder, name)
        field = holder.DESCRIPTOR.fields_by_name[last]
        value = value_for(field)
        if field.type == field.TYPE_STRING:
            value = re.sub(r"\*+", f"the-{last}", match[2] or "*")
        setattr(holder, last, value)
        in_path[match[1]] = value
        return str(value)

    url = re.sub(r"\{([\w.]+)(?:=([^}]*))?\}", substitute, getattr(rule, verb))
    rest = json_format.MessageToDict(request, preserving_proto_field_name=True)
    for path in in_path:
        *above, last = path.split(".")
        holder = rest
        for name in above:
            holder = holder[name]
        holder.pop(last, None)
    if rule.body == "*":
        return {"method": verb, "url": url, "json": rest}
    body = rest.pop(rule.body, None)
    return {"method": verb, "url": url, "json": body, "params": dict(flattened(rest))}


@pytest.mark.parametrize("name", APIS)
def test_every_binding(corpus, tmp_path, name):
    root, calls = corpus / "schemas" / name, []
    files = [google_pool(root).FindFileByName(file) for file in APIS[name]]
    names = [
        file.removesuffix(".proto").replace("/", ".") + "_grpc" for file in APIS[name]
    ]
    out = tmp_path / ("real_" + name.replace("-", "_"))
    modules = generated(root, out, *names, flags=["--no-comments"])
    services = [
        (s, m) for f, m in zip(files, modules) for s in f.services_by_name.values()
    ]
    servicers = [
        echoing(getattr(m, f"{s.name}AsyncServicer"), calls) for s, m in services
    ]
    count = 0
    with in_process(web.app(*servicers)) as client:
        for method in itertools.chain(*(service.methods for service, _ in services)):
            first = method.GetOptions().Extensions[annotations_pb2.http]
            for rule in [first, *first.additional_bindings] if first.ByteSize() else []:
                request = filled(message_factory.GetMessageClass(method.input_type)())
                reply = client.request(**as_http(rule, request))
                assert reply.status_code == 200, (rule, reply.text)
                reached, received = calls.pop()
                assert reached == method.name
                assert request.FromString(received.encode()) == request
                count += 1
        paths = client.get("/openapi.json").json()["paths"]
    listed = sum(len(paths[path]) for path in paths if ".v1." not in path)
    assert count == listed > 100
