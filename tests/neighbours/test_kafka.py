"""Our serializers beside confluent-kafka's own, on its mock registry and mock cluster."""

import contextlib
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


@pytest.mark.once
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


@pytest.mark.parametrize("in_headers", [False, True])
def test_with_the_registry_a_record_of_another_type_is_refused(kafka, in_headers):
    from confluent_kafka import schema_registry as library

    conf = {"subject.name.strategy": library.record_subject_name_strategy}
    place = {"schema.id.serializer": library.header_schema_id_serializer}
    module = order_pb2()
    classes = module.Refund, module.Order, module.Order.Address
    names = "Refund", "Order", "Order.Address"
    for google, written in zip(classes, names):
        kafka.context.headers = []
        settings = conf | place if in_headers else conf
        write = kafka.GoogleSerializer(google, kafka.registry, settings)
        data = write(google(), kafka.context)
        for name in names:
            read = kafka.Deserializer(our(name), conf, kafka.registry)
            if name == written:
                assert read(data, kafka.context) == our(name)()
                continue
            text = f"expected orders.{name}, got orders.{written}$"
            with pytest.raises(kafka.Error, match=text):
                read(data, kafka.context)


def test_a_record_in_another_format_is_refused(kafka):
    from confluent_kafka.schema_registry import Schema

    number = kafka.registry.register_schema("orders-value", Schema('"long"', "AVRO"))
    read = kafka.Deserializer(our("Order"), None, kafka.registry)
    with pytest.raises(kafka.Error, match="got a record in AVRO"):
        read(b"\0" + number.to_bytes(4) + b"\0", kafka.context)


@pytest.mark.parametrize("has_registry", [False, True])
def test_any_damage_is_a_serialization_error(kafka, has_registry):
    data = kafka.Serializer(our("Order"), kafka.registry)(order(), kafka.context)
    read = kafka.Deserializer(
        our("Order"), None, kafka.registry if has_registry else None
    )
    for cut in range(6):
        with pytest.raises(kafka.Error):
            read(data[:cut], kafka.context)
    for index in range(len(data)):
        for byte in 0, 1, 2, 3, 0x7E, 0xFF:
            changed = data[:index] + bytes([byte]) + data[index + 1 :]
            for damaged in changed, changed[: index + 1]:
                with contextlib.suppress(kafka.Error):
                    assert type(read(damaged, kafka.context)) is our("Order")


@pytest.mark.once
def test_a_registry_that_is_down_does_not_condemn_the_record(kafka, monkeypatch):
    from confluent_kafka.schema_registry.error import SchemaRegistryError

    def unavailable(*args):
        raise SchemaRegistryError(503, 50301, "try later")

    data = kafka.Serializer(our("Order"), kafka.registry)(order(), kafka.context)
    monkeypatch.setattr(kafka.registry, "get_schema", unavailable)
    with pytest.raises(SchemaRegistryError, match="try later"):
        kafka.Deserializer(our("Order"), None, kafka.registry)(data, kafka.context)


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
