"""The `basis-mismatch` command."""

import sys

import typer

from basis_mismatch.cli.init import init
from basis_mismatch.cli.measure import example, recover
from basis_mismatch.cli.run import run
from basis_mismatch.startup import spare_the_collector

app = typer.Typer(
    help="Sparse recovery when the dictionary is slightly wrong.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(init)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run)
app.command()(recover)
app.command()(example)


def main() -> None:
    """Run the command; bad input ends in one line and exit code 1."""
    spare_the_collector()
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
