"""What `protosmith.generator.load` reads by name."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

hiddenimports = [*collect_submodules("protosmith.generator"), "protosmith.templates"]
datas = collect_data_files("protosmith.templates")
