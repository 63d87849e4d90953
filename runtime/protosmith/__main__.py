"""`python -m protosmith` is the `protosmith` command."""

import sys

if __name__ == "__main__":
    try:
        from ._cli.main import main
    except ModuleNotFoundError as error:
        # In the runtime alone, this says what to install.
        sys.exit(str(error))
    main(prog_name="protosmith")
