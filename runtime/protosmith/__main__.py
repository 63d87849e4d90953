"""`python -m protosmith` is the `protosmith` command."""

import importlib
import sys

if __name__ == "__main__":
    try:
        # In the runtime alone, this says what to install.
        importlib.import_module("protosmith.generator")
    except ModuleNotFoundError as error:
        sys.exit(str(error))
    from protosmith_generator._cli.main import main

    main(prog_name="protosmith")
