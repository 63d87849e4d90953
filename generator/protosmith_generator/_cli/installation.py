"""Notices an environment that holds both distributions."""

import click


def warn_if_both_installed() -> None:
    # Imported here, so that the data commands start without it.
    import importlib.metadata

    if any(importlib.metadata.distributions(name="protosmith-runtime")):
        click.echo(
            "Warning: protosmith and protosmith-runtime are both installed. They hold "
            "the same files, so changing either breaks the other. Run "
            "`pip uninstall protosmith protosmith-runtime`, then install just one: "
            "protosmith includes the runtime.",
            err=True,
        )
