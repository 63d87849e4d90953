"""`python -m protosmith` is the `protosmith` command."""

import importlib
import importlib.util
import sys

if __name__ == "__main__":
    if not importlib.util.find_spec("protosmith_generator"):
        try:
            # This says what to install.
            importlib.import_module("protosmith.generator")
        except ModuleNotFoundError as error:
            sys.exit(str(error))
    from protosmith_generator._entry_points import command

    command()
