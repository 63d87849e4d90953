"""Our serializers beside confluent-kafka's own, on its mock registry and mock cluster."""

import types

import pytest

from protosmith.pb2 import from_pb2, to_pb2

from .orders import order_pb2, our

pytestmark = pytest.mark.slow


@pytest.fixture
def kafka():
    """Both libraries' names, a new registry and the context of a topic's values."""
    from confluent_kafka import serialization
    from confluent_kafka.schema_registry import SchemaRegistryClient, protobuf

    from protosmith import kafka

    return types.SimpleNamespace(
        Serializer=kafka.Serializer,
        Deserializer=kafka.Deserializer,
        GoogleSerializer=protobuf.ProtobufSerializer,
        GoogleDeserializer=protobuf.ProtobufDeserializer,
        Error=serialization.SerializationError,
        registry=SchemaRegistryClient.new_client({"url": "mock://"}),
        context=serialization.SerializationContext("orders", "value"),
    )


def order():
    line = {"sku": "é", "unit_price": {"minor_units": 250}}
    return our("Order")(id="1", lines=[line], placed_at={"seconds": 5}, notes={"a": 1})


def test_a_consumer_on_googles_classes_reads_what_we_write(kafka):
    data = kafka.Serializer(our("Order"), kafka.registry)(order(), kafka.context)
    read = kafka.GoogleDeserializer(order_pb2().Order, None, kafka.registry)
    assert read(data, kafka.context) == to_pb2(order(), order_pb2().Order)


def test_imports_are_registered_as_references(kafka):
    kafka.Serializer(our("Order"), kafka.registry)(order(), kafka.context)

    def references(subject):
        schema = kafka.registry.get_latest_version(subject).schema
        return [reference.name for reference in schema.references]

    assert references("orders-value") == ["orders/line.proto", "orders/money.proto"]
    assert references("orders/line.proto") == ["orders/money.proto"]


@pytest.mark.parametrize("name", ["Refund", "Order", "Order.Address"])
def test_both_write_the_same_bytes_under_the_same_schema(kafka, name):
    message = order() if name == "Order" else our(name)()
    google = order_pb2()
    for part in name.split("."):
        google = getattr(google, part)
    write = kafka.GoogleSerializer(google, kafka.registry)
    data = write(to_pb2(message, google), kafka.context)
    look_up = {"auto.register.schemas": False}
    ours = kafka.Serializer(our(name), kafka.registry, look_up)
    assert ours(message, kafka.context) == data
    for registry in None, kafka.registry:
        read = kafka.Deserializer(our(name), schema_registry_client=registry)
        assert read(data, kafka.context) == message


def test_tombstones_unknown_fields_and_bad_input(kafka):
    write = kafka.Serializer(our("Order"), kafka.registry)
    read = kafka.Deserializer(our("Order"))
    assert write(None, kafka.context) is read(None, kafka.context) is None
    newer = order()
    newer.merge_field(99, 0, b"\x01")
    data = write(newer, kafka.context)
    assert read(data, kafka.context) == newer
    for damaged in data[:-1], newer.encode():
        with pytest.raises(kafka.Error):
            read(damaged, kafka.context)
    with pytest.raises(TypeError, match="orders.Refund to orders.Order"):
        write(our("Refund")(), kafka.context)


@pytest.mark.once
def test_through_a_cluster_in_both_directions(kafka):
    from confluent_kafka import DeserializingConsumer, Producer, SerializingProducer
    from confluent_kafka import TopicPartition as Partition

    Order, Google = our("Order"), order_pb2().Order
    # The mock cluster lives as long as the client that made it.
    host = Producer({"test.mock.num.brokers": 1})
    (broker,) = host.list_topics(timeout=30).brokers.values()
    assert broker.host == "127.0.0.1"
    cluster = {"bootstrap.servers": f"{broker.host}:{broker.port}"}

    def trip(topic, message, serializer, deserializer):
        producer = SerializingProducer(cluster | {"value.serializer": serializer})
        producer.produce(topic, value=message, partition=0)
        assert producer.flush(30) == 0
        settings = {"group.id": topic, "value.deserializer": deserializer}
        consumer = DeserializingConsumer(cluster | settings)
        try:
            consumer.assign([Partition(topic, 0, 0)])
            return consumer.poll(30).value()
        finally:
            consumer.close()

    ours = kafka.Serializer(Order, kafka.registry)
    theirs = kafka.GoogleDeserializer(Google, None, kafka.registry)
    received = trip("there", order(), ours, theirs)
    assert from_pb2(received, Order) == order()
    theirs = kafka.GoogleSerializer(Google, kafka.registry)
    ours = kafka.Deserializer(Order, None, kafka.registry)
    assert trip("back", received, theirs, ours) == order()
