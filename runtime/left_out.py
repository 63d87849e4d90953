"""Installed by protosmith-runtime under the name of each package that it leaves out.

This is a module and they are packages, so they win where both distributions are installed.
"""

raise ModuleNotFoundError(
    "protosmith-runtime has no generator, commands or TensorFlow classes. Install the "
    "full protosmith distribution in its place: `pip uninstall protosmith-runtime`, "
    "then `pip install .` in a clone. Or, just to run a command: "
    "`uvx --from PATH_OF_CLONE protosmith`",
    name=__name__,
)
