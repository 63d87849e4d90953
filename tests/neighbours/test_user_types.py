"""Other libraries get the stored values of a schema with `types`, and run no converter."""

import pytest

from ..messages.typed import FAILING, PLAIN

pytestmark = pytest.mark.slow

CLASSES = [schema.message("typed.Order") for schema in (PLAIN, FAILING)]
ORDER = {
    "id": "no UUID",
    "placedAt": "2020-01-01T00:00:00.123456789Z",
    "price": {"cents": "3"},
    "totals": {"a": "1.0"},
    "account": "x",
}


@pytest.mark.parametrize("cls", CLASSES)
def test_kafka(cls):
    kafka = pytest.importorskip("protosmith.kafka")
    from confluent_kafka.schema_registry import SchemaRegistryClient
    from confluent_kafka.serialization import MessageField, SerializationContext

    registry = SchemaRegistryClient.new_client({"url": "mock://"})
    context = SerializationContext("orders", MessageField.VALUE)
    data = kafka.Serializer(cls, registry)(cls.from_dict(ORDER, json=True), context)
    assert data.endswith(CLASSES[0].from_dict(ORDER, json=True).encode())
    read = kafka.Deserializer(cls, schema_registry_client=registry)
    assert read(data, context).to_dict(json=True) == ORDER


def test_fastapi():
    fastapi = pytest.importorskip("fastapi")
    from fastapi.testclient import TestClient

    def documented(cls):
        app = fastapi.FastAPI()

        @app.post("/declared")
        def declared(order: cls) -> cls:
            return order

        @app.post("/undeclared")
        def undeclared(order: cls):
            return [order]

        with TestClient(app) as client:
            assert client.post("/declared", json=ORDER).json() == ORDER
            assert client.post("/undeclared", json=ORDER).json() == [ORDER]
        return app.openapi()

    assert documented(CLASSES[0]) == documented(CLASSES[1])
