"""The `protosmith` command."""

import importlib
import sys
from typing import Any

import click

import protosmith

# Each command's name, and the module that defines it as `command`.
_COMMANDS = {
    "generate": ".generate",
    "convert": ".data.convert",
    "inspect": ".data.inspect",
    "migrate": ".migrate",
}


class _BadInput(click.ClickException):
    exit_code = 2


class _Group(click.Group):
    """Imports a command only to run it, and reports bad input without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(_COMMANDS[cmd_name], __package__)
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # click ends quietly on this.
            raise
        except (protosmith.Error, OSError) as error:
            raise _BadInput(describe(error)) from None
        except KeyboardInterrupt:
            # click would exit with 1, which means stale here.
            click.echo("Interrupted.", err=True)
            sys.exit(130)


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def _show_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        click.echo(f"protosmith {protosmith.__version__} ({protosmith.ENGINE} engine)")
        context.exit()


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and exit.",
)
def main() -> None:
    """Typed, readable and fast Python classes from .proto files."""
