"""One run of `generate`."""

from ._folder import Folder
from ._modules import files_to_generate, modules_of
from ._settings import Settings
from ._sources import Sources


def generate(settings: Settings) -> int:
    folder = Folder(settings.out)
    sources = Sources(settings.sources, settings.include)
    schema = sources.read(settings.protoc, settings.options.comments)
    modules: dict[str, str] = {}
    for name in files_to_generate(schema, settings.options):
        modules |= modules_of(schema, name, settings.options)
    changes = folder.changes(modules, lambda _: not sources.single_files)
    if settings.check:
        print("\n".join(map(folder.diff, changes)))
        return int(bool(changes))
    folder.apply(changes)
    return 0
