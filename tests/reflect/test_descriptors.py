import copy
import gc
import subprocess
import sys
import weakref

import pytest

import protosmith
from protosmith import reflect, wkt
from protosmith.generator import load
from protosmith.wkt.google.protobuf import timestamp_pb

from ..support import descriptor_set
from .schemas import CORE_ROOT, SHOP_ROOT, Card, Color, Customer, Leaf, core, shop, view

CUSTOMER = reflect.descriptor(Customer)


def option(name, described):
    return shop.extension(f"marks.{name}").get(described.options)


def test_every_source_leads_to_its_descriptor():
    class Special(Customer):
        pass

    views = view(Customer()), reflect.view_class(Customer)
    for source in (Customer(), Special, Special(), *views):
        assert reflect.descriptor(source) == CUSTOMER
    assert reflect.descriptor(Color).full_name == "three.Color"
    assert reflect.descriptor(Color.RED).full_name == "three.COLOR_RED"
    assert reflect.descriptor(timestamp_pb).messages[0].cls is wkt.Timestamp
    spare = reflect.descriptor(shop.extension("shop.spare"))
    assert (spare.containing_type, spare.parent) == (CUSTOMER, None)
    assert spare.extension is shop.extension("shop.spare")
    assert spare.message_type.cls is Card


@pytest.mark.parametrize(
    "source",
    [None, "shop.Customer", int, sys, protosmith.Message, protosmith.Enum]
    + [protosmith.View],
)
def test_other_sources_are_refused(source):
    with pytest.raises(TypeError, match="generated"):
        reflect.descriptor(source)


def test_custom_options_of_every_kind_of_declaration():
    file, tier = CUSTOMER.file, CUSTOMER.field("tier").enum_type
    service = file.service("Shop")
    assert option("team", file) == "checkout"
    assert option("table", CUSTOMER) == "customers"
    assert option("labels", CUSTOMER.field("name")) == ["a", "b"]
    assert option("needed", CUSTOMER.oneof("in")) is True
    assert option("flags", tier) is True
    assert option("title", tier.value(1)) == "Paid"
    assert option("title", tier.value("TIER_PRO")) == ""
    assert option("host", service) == "shop.example"
    assert option("route", service.method("Find")).get == "/customers"
    assert option("sensitive", file.extensions[0]) is True
    assert service.method("Forget").options == wkt.MethodOptions()
    assert service.method("Forget").output_type.cls is wkt.Empty


def test_descriptors_cannot_be_changed():
    CUSTOMER.options.clear()
    CUSTOMER.proto.field.clear()
    CUSTOMER.file.proto.message_type.clear()
    assert option("table", CUSTOMER) == "customers"
    assert CUSTOMER.file.proto.message_type[0].field[0].name == "name"
    with pytest.raises(AttributeError, match="read-only"):
        CUSTOMER.fields = ()
    assert copy.deepcopy(CUSTOMER) == CUSTOMER


@pytest.mark.parametrize(
    ("find", "key", "text"),
    [
        (CUSTOMER.field, "nmae", "has no field 'nmae'; did you mean 'name'?"),
        (CUSTOMER.field, "from_", "has no field 'from_'; did you mean 'from'?"),
        (CUSTOMER.field, 77, "shop.Customer has no field 77"),
        (CUSTOMER.oneof, "inn", "has no oneof 'inn'; did you mean 'in'?"),
        (CUSTOMER.file.service, "Shp", "did you mean 'Shop'?"),
        (CUSTOMER.file.service("Shop").method, "Fnd", "did you mean 'Find'?"),
        (reflect.descriptor(Color).value, "COLOR_RD", "did you mean 'COLOR_RED'?"),
        (reflect.descriptor, Color(9), "three.Color has no value 9"),
    ],
)
def test_a_miss_suggests_the_nearest_name(find, key, text):
    with pytest.raises(KeyError) as caught:
        find(key)
    assert str(caught.value).endswith(text)


def test_a_set_lists_each_file_once_after_its_imports():
    sources = core.extension("addons.remote"), core.message("two.All"), Color
    names = [file.name for file in reflect.file_descriptor_set(*sources).file]
    assert names == ["two.proto", "addons.proto", "three.proto"]


def test_two_versions_of_a_schema_stay_apart(tmp_path):
    (tmp_path / "three.proto").write_text(
        'syntax = "proto3"; package three; message Leaf { bytes id = 1; }'
    )
    other = load(tmp_path).message("three.Leaf")
    field = reflect.descriptor(other).field("id")
    assert field != reflect.descriptor(Leaf).field("id")
    with pytest.raises(TypeError, match="another version"):
        reflect.get_field(Leaf(), field)
    with pytest.raises(protosmith.Error, match="two versions of three.proto"):
        reflect.file_descriptor_set(Leaf, other)
    with pytest.raises(LookupError, match="three.Leaf has no view"):
        reflect.view_class(other)


@pytest.mark.parametrize(
    ("root", "name"), [(CORE_ROOT, "three.All"), (SHOP_ROOT, "shop.Customer")]
)
def test_reflection_and_views_keep_no_loaded_class_alive(root, name):
    def use():
        cls = load(descriptor_set(root), views=True).message(name)
        frozen = protosmith.freeze(view(cls()))
        for field in reflect.descriptor(cls).fields:
            reflect.get_field(frozen, field)
        assert hash(frozen) == hash(reflect.default_instance(frozen))
        assert not protosmith.diff(frozen, cls())
        return weakref.ref(cls), weakref.ref(type(frozen))

    references = use()
    gc.collect()
    assert [reference() for reference in references] == [None, None]


@pytest.mark.once
def test_reflection_does_not_load_googles_protobuf():
    code = """if True:
        import sys
        from protosmith import reflect, wkt
        assert reflect.view_class(wkt.Api).__name__ == "ApiView"
        assert reflect.file_descriptor_set(wkt.Api).file
        assert "google.protobuf" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", code], check=True)
