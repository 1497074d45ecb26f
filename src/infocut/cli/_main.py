"""The command group, and the one place where errors become a line and an exit status.

Only click is imported at the top, so that `infocut --help` waits for nothing else.
"""

import errno
import io
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

import infocut

# Each command's module, and its line in the help.
_COMMANDS = {
    "scan": ("_scan", "Measure how MI grows across cuts of the data, and name its law."),
    "compare": ("_compare", "Scan several data sets, and set their curves side by side."),
    "regions": ("_regions", "Measure the MI between two regions of a grid, given a third."),
    "shells": ("_regions", "Measure how far a region's MI reaches, and its Markov length."),
    "mi": ("_mi", "Measure the MI between two columns of a table."),
    "rank": ("_rank", "Rank a table's columns by their MI with a target."),
    "select": ("_select", "Choose a few columns that together say much about a target."),
    "lags": ("_lags", "Find which columns of a time series lead a target, and by how many steps."),
    "design": ("_networks", "Find an MPS order or a tree that fits the data's MI."),
    "train": ("_networks", "Train a Born machine, a classifier or a regressor."),
    "sample": ("_models", "Draw samples from a Born machine."),
    "score": ("_models", "Give each sample its log-likelihood under a Born machine."),
    "fill": ("_models", "Fill gaps from a Born machine."),
    "predict": ("_models", "Predict with a classifier or a regressor."),
    "export": ("_models", "Write a circuit that prepares a Born machine's state, as OpenQASM."),
    "report": ("_report", "Show saved results again, in the terminal or as a page."),
    "reproduce": ("_reproduce", "Run the paper's study again, and redraw its figures."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from infocut.cli._output import guarded

        # A misspelt name loads them all, for click to suggest the nearest.
        for name in (_COMMANDS.keys() & {cmd_name} or _COMMANDS.keys()) - self.commands.keys():
            self.add_command(guarded(getattr(import_module(f"infocut.cli.{_COMMANDS[name][0]}"), name)))
        return self.commands.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        from infocut.runtime import InputError, MissingExtraError

        try:
            return super().invoke(ctx)
        except (InputError, MissingExtraError) as error:
            _stop(str(error), 2)
        except KeyboardInterrupt as interrupt:
            # click would print an empty line first.
            _stop(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", ())]), 130)


def _print_version(context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if is_given:
        click.echo(f"infocut, version {infocut.__version__}")
        context.exit()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--version", is_flag=True, expose_value=False, callback=_print_version, help="Show the version and exit.")
def commands() -> None:
    """Measure mutual information, and turn it into decisions."""


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _complain(str(message))
            commands.main(arguments or ["--help"], "infocut", standalone_mode=False, obj=list(arguments))
    except click.ClickException as error:
        _stop(error.format_message(), 2)
    except MemoryError:
        _stop("There is not enough memory. Use fewer samples, a smaller crop or fewer jobs.", 1)
    except click.Abort:
        _stop("Interrupted.", 130)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        # Python would try to write the rest at exit, and complain again.
        with suppress(OSError):
            sys.stdout.close()
        _stop(f"The output cannot be written: {error.strerror}.", 1)


def _complain(message: str) -> None:
    from infocut.runtime import printable

    click.echo(f"infocut: {printable(message)}", err=True)


def _stop(message: str, status: int) -> NoReturn:
    _complain(message)
    sys.exit(status)
