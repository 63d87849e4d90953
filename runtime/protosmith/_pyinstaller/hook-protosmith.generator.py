"""What `protosmith.generator.load` reads by name."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

hiddenimports = [
    *collect_submodules("protosmith_generator"),
    "protosmith_generator.templates",
]
datas = collect_data_files("protosmith_generator.templates")
