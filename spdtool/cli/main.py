"""The entry point, and the one place where errors become messages and exit codes."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from spdtool.cli import console
from spdtool.cli.stages import stage_command
from spdtool.cli.tools import TOOLS
from spdtool.errors import InputError, SpdtoolError
from spdtool.pipeline.catalog import STAGES


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        console.say(f"spdtool {version('spdtool')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """From EEG and fMRI recordings to covariances, registration, tests and classification."""


def make_app(only: str | None = None) -> typer.Typer:
    """The application. Declaring `only` the command that is called saves start-up time."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name, stage in STAGES.items():
        if only in (None, name):
            app.command(name, help=stage.options.__doc__, short_help=stage.help)(
                stage_command(stage)
            )
    for name, tool in TOOLS.items():
        if only in (None, name):
            app.command(name)(tool)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    known = arguments and arguments[0] in STAGES | TOOLS
    try:
        make_app(arguments[0] if known else None)(list(arguments), prog_name="spdtool")
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except MemoryError:
        console.say_error(SpdtoolError("out of memory.", "allow more, or use fewer --jobs."))
        return 1
    except SpdtoolError as error:
        console.say_error(error)
        return 2 if isinstance(error, InputError) else 1
    return 0


def main() -> None:
    # A batch system ends a job with SIGTERM: leave as on Ctrl-C, removing unfinished files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Idle BLAS threads would otherwise spin for a tenth of a second, on cores that have work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    code = run(sys.argv[1:])
    gc.freeze()  # or leaving would search every imported module for garbage
    sys.exit(code)
