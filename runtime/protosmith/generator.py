"""protosmith's code generator. `generate` writes modules, and `load` runs them in memory."""

import sys

try:
    from protosmith_generator import BreakingChange, Result, generate, load
except ModuleNotFoundError as error:
    if error.name != "protosmith_generator":
        raise
    raise ModuleNotFoundError(
        "protosmith-runtime has no generator or commands. Install the full protosmith "
        "distribution too: `pip install .` in a clone. Or, just to run a command: "
        "`uvx --from PATH_OF_CLONE protosmith`",
        name=error.name,
    ) from None

__all__ = ["BreakingChange", "Result", "generate", "load"]

# Pickles made with 0.1.0 and 0.2.0 name these modules.
for _name in ("_generate", "_load", "_output", "_output.breaking"):
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]
