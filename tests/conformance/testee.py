"""Answers the conformance runner's requests, by protosmith's public API alone.

The one argument is a descriptor set with the suite's schemas.
"""

import sys

import protosmith
from protosmith.generator import load


def parse(cls, request, registry):
    match request.payload:
        case ("protobuf_payload", data):
            return cls.decode(data)
        case ("json_payload", text):
            category = request.test_category.proto_name
            lenient = category == "JSON_IGNORE_UNKNOWN_PARSING_TEST"
            return cls.from_json(text, ignore_unknown=lenient, registry=registry)
        case ("text_payload", text):
            return cls.from_text(text, registry=registry)
    raise NotImplementedError(f"no parser for {request!r}")


def write(message, request, registry):
    match request.requested_output_format.proto_name:
        case "PROTOBUF":
            return "protobuf_payload", message.encode()
        case "JSON":
            return "json_payload", message.to_json(registry=registry)
        case "TEXT_FORMAT":
            unknown = request.print_unknown_fields
            text = message.to_text(print_unknown=unknown, registry=registry)
            return "text_payload", text
    raise NotImplementedError(f"no writer for {request!r}")


def answer(request, registry):
    try:
        message = parse(registry.message(request.message_type), request, registry)
        return write(message, request, registry)
    except protosmith.DecodeError as error:
        return "parse_error", str(error)
    except protosmith.EncodeError as error:
        return "serialize_error", str(error)
    except Exception as error:
        return "runtime_error", repr(error)


def serve(registry, requests, responses):
    request_type = registry.message("conformance.ConformanceRequest")
    response_type = registry.message("conformance.ConformanceResponse")
    while header := requests.read(4):
        request = request_type.decode(requests.read(int.from_bytes(header, "little")))
        data = response_type(result=answer(request, registry)).encode()
        responses.write(len(data).to_bytes(4, "little") + data)
        responses.flush()


if __name__ == "__main__":
    serve(load(sys.argv[1]), sys.stdin.buffer, sys.stdout.buffer)
