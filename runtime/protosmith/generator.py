"""protosmith's code generator. `generate` writes modules, and `load` runs them in memory."""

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
