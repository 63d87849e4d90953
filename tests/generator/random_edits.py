"""Random edits of a file's descriptor, of the kinds that people make to a schema."""

from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

SCALARS = sorted(
    {*Field.Type.values()} - {Field.TYPE_GROUP, Field.TYPE_MESSAGE, Field.TYPE_ENUM}
)
UNUSED = 18000
EDITS = []


def edit(function):
    """Each takes a Picker. One that finds nothing to edit raises IndexError."""
    EDITS.append(function)
    return function


def messages_in(messages, scope):
    for message in messages:
        yield f"{scope}.{message.name}", message
        yield from messages_in(message.nested_type, f"{scope}.{message.name}")


class Picker:
    def __init__(self, file, random):
        self.file, self.choice = file, random.choice
        everything = dict(messages_in(file.message_type, f".{file.package}"))
        self.messages = {n: m for n, m in everything.items() if not m.options.map_entry}
        self.maps = everything.keys() - self.messages.keys()
        scopes = {f".{file.package}": file, **self.messages}
        self.enums = {
            f"{n}.{e.name}": e for n, s in scopes.items() for e in s.enum_type
        }

    def message(self):
        return self.choice([*self.messages.values()])

    def enum(self):
        return self.choice([*self.enums.values()])

    def owner(self):
        return self.choice([self.message, self.enum])()

    def field(self, wanted=lambda field: True):
        pairs = [(m, f) for m in self.messages.values() for f in m.field]
        return self.choice(
            [(m, f) for m, f in pairs if f.type_name not in self.maps and wanted(f)]
        )

    def member(self):
        """A message and one of its fields, or an enum and one of its values."""
        if self.choice([True, False]):
            return self.field(is_plain)
        enum = self.enum()
        return enum, self.choice(enum.value[1:])


def is_plain(field):
    return not field.HasField("oneof_index")


def members(owner):
    return owner.field if hasattr(owner, "field") else owner.value


def reserve(owner, number):
    # A message's ranges leave out their end, and an enum's do not.
    owner.reserved_range.add(start=number, end=number + hasattr(owner, "field"))


def retype(field, kind, name=None):
    for part in ("type_name", "default_value", "options"):
        field.ClearField(part)
    field.MergeFrom(Field(type=kind, type_name=name))


@edit
def add_field(pick):
    label = pick.choice(Field.Label.values())
    field = {"number": UNUSED, "type": pick.choice(SCALARS), "label": label}
    pick.message().field.add(name="added", json_name="added", **field)


@edit
def add_value(pick):
    pick.enum().value.add(name="ADDED", number=UNUSED)


@edit
def remove(pick):
    owner, member = pick.member()
    members(owner).remove(member)


@edit
def remove_and_reserve(pick):
    owner, member = pick.member()
    reserve(owner, member.number)
    owner.reserved_name.extend([member.name] * pick.choice([0, 1]))
    members(owner).remove(member)


@edit
def renumber(pick):
    pick.member()[1].number = UNUSED


@edit
def swap_numbers(pick):
    owner, first = pick.member()
    second = pick.choice(members(owner))
    first.number, second.number = second.number, first.number


@edit
def rename(pick):
    pick.member()[1].name = "renamed"


@edit
def set_json_name(pick):
    pick.field()[1].json_name = "other"


@edit
def make_scalar(pick):
    retype(pick.field()[1], pick.choice(SCALARS))


@edit
def resize_integer(pick):
    integers = [
        Field.TYPE_INT32,
        Field.TYPE_INT64,
        Field.TYPE_UINT32,
        Field.TYPE_UINT64,
    ]
    retype(pick.field(lambda field: field.type in integers)[1], pick.choice(integers))


@edit
def make_enum(pick):
    kinds = Field.TYPE_INT32, Field.TYPE_ENUM, Field.TYPE_STRING
    _, field = pick.field(lambda field: field.type in kinds)
    retype(field, Field.TYPE_ENUM, pick.choice([*pick.enums]))


@edit
def make_message(pick):
    retype(pick.field()[1], Field.TYPE_MESSAGE, pick.choice([*pick.messages]))


@edit
def retype_map(pick):
    entries = dict(messages_in(pick.file.message_type, f".{pick.file.package}"))
    entry = entries[pick.choice(sorted(pick.maps))]
    retype(pick.choice(entry.field), pick.choice(SCALARS))


@edit
def relabel(pick):
    pick.field(is_plain)[1].label = pick.choice(Field.Label.values())


@edit
def toggle_packed(pick):
    _, field = pick.field(lambda field: field.label == Field.LABEL_REPEATED)
    field.options.packed = not field.options.packed


@edit
def move_into_oneof(pick):
    message, field = pick.field(is_plain)
    field.oneof_index = len(message.oneof_decl)
    message.oneof_decl.add(name="added")


@edit
def move_out_of_oneof(pick):
    pick.field(lambda field: not is_plain(field))[1].ClearField("oneof_index")


@edit
def rename_oneof(pick):
    message, field = pick.field(lambda field: not is_plain(field))
    message.oneof_decl[field.oneof_index].name = "renamed"


@edit
def set_default(pick):
    _, field = pick.field(lambda field: field.type in SCALARS)
    values = ["true", "false"] if field.type == Field.TYPE_BOOL else ["0", "7"]
    field.default_value = pick.choice(values)


@edit
def drop_default(pick):
    pick.field(lambda field: field.default_value)[1].ClearField("default_value")


@edit
def reorder(pick):
    members(pick.owner()).reverse()


@edit
def add_reservation(pick):
    reserve(pick.owner(), UNUSED)


@edit
def drop_reservation(pick):
    owners = [*pick.messages.values(), *pick.enums.values()]
    lists = [r for o in owners for r in (o.reserved_range, o.reserved_name) if r]
    pick.choice(lists).pop()


@edit
def remove_message(pick):
    pick.file.message_type.remove(pick.choice(pick.file.message_type))


@edit
def switch_syntax(pick):
    pick.file.syntax = "proto2" if pick.file.syntax == "proto3" else "proto3"


@edit
def change_method(pick):
    method = pick.choice(pick.choice(pick.file.service).method)
    changes = [
        {"client_streaming": not method.client_streaming},
        {"server_streaming": not method.server_streaming},
        {"input_type": pick.choice([*pick.messages])},
        {"output_type": pick.choice([*pick.messages])},
        {"name": "Renamed"},
    ]
    method.MergeFrom(type(method)(**pick.choice(changes)))
