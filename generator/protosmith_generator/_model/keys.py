"""The keys of `types` and `bases` that change nothing in a schema."""

from .bases import missed_bases
from .conversions import Miss, missed_types
from .options import Options
from .schema import Schema

# A key with its setting, such as ("bases", "shop.Order").
Key = tuple[str, str]


def missed_keys(schema: Schema, options: Options) -> dict[Key, Miss]:
    finders = {"types": missed_types, "bases": missed_bases}
    return {
        (setting, key): miss
        for setting, find in finders.items()
        for key, miss in find(schema, options).items()
    }
