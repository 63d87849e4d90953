"""A Temporal payload converter for protosmith's messages.

    client = await Client.connect(address, data_converter=DATA_CONVERTER)

It writes the payloads that Temporal's SDKs write for Google's classes, so workers of
either kind, in any language, can share a task queue. Annotate what workflows and
activities take and return: the annotation picks the class, and without one of ours a
payload goes to Google's classes as before. In a workflow's file, import the generated
modules under `workflow.unsafe.imports_passed_through()`.
"""

import dataclasses
import typing

from temporalio import converter
from temporalio.api.common.v1 import Payload

import protosmith
from protosmith import reflect


def _class_for(payload: Payload, hint: object) -> type[protosmith.Message] | None:
    """The class in an annotation, such as `Order | None`, that the payload holds."""
    name = payload.metadata.get("messageType", b"").decode()
    for cls in typing.get_args(hint) or [hint]:
        if isinstance(cls, type) and issubclass(cls, protosmith.Message):
            if reflect.descriptor(cls).full_name == name:
                return cls
    return None


class JsonConverter(converter.JSONProtoPayloadConverter):
    """Temporal's default for messages, which its web UI can show."""

    def to_payload(self, value: object) -> Payload | None:
        if not isinstance(value, (protosmith.Message, protosmith.View)):
            return super().to_payload(value)
        name = reflect.descriptor(value).full_name
        metadata = {"encoding": self.encoding.encode(), "messageType": name.encode()}
        return Payload(metadata=metadata, data=value.to_json().encode())

    def from_payload(self, payload: Payload, type_hint: type | None = None) -> object:
        if cls := _class_for(payload, type_hint):
            # A newer worker may have written fields that this one does not know.
            return cls.from_json(payload.data, ignore_unknown=True)
        return super().from_payload(payload, type_hint)


class BinaryConverter(converter.BinaryProtoPayloadConverter):
    """Reads the payloads of workers that were set to write the wire format."""

    def from_payload(self, payload: Payload, type_hint: type | None = None) -> object:
        if cls := _class_for(payload, type_hint):
            return cls.decode(payload.data)
        return super().from_payload(payload, type_hint)


class PayloadConverter(converter.CompositePayloadConverter):
    """Temporal's default converters, with ours in the places of the two for messages."""

    def __init__(self) -> None:
        defaults = converter.DefaultPayloadConverter.default_encoding_payload_converters
        ours = {each.encoding: each for each in (JsonConverter(), BinaryConverter())}
        super().__init__(*(ours.get(each.encoding, each) for each in defaults))


DATA_CONVERTER = dataclasses.replace(
    converter.DataConverter.default, payload_converter_class=PayloadConverter
)
