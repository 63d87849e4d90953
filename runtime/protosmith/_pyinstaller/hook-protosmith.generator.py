"""What `protosmith.generator` loads by name, where the full distribution is installed."""

import importlib.util

if importlib.util.find_spec("protosmith_generator"):
    from protosmith_generator._locations import TEMPLATES

    hiddenimports = ["protosmith_generator._generate", "protosmith_generator._load"]
    datas = [(str(TEMPLATES), "protosmith_generator/templates")]
