"""The options that say where a result goes, and sending it there."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from infocut import report
from infocut.cli._options import OUTPUT_FILE, require_writable
from infocut.runtime import STANDARD_OUTPUT, InputError, naming_flags, printable, tidy, without_bars, write_whole

Decorator = Callable[[Any], Any]
report_option = click.option("--report", type=OUTPUT_FILE, help="Write an HTML report.")
figure_option = click.option("--figure", type=OUTPUT_FILE, help="Write the main figure as .pdf, .svg or .png.")
csv_option = click.option("--csv", type=OUTPUT_FILE, help="Write the table as CSV.")


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _keep_quiet(context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if is_given:
        context.meta["quiet"] = True
        context.with_resource(without_bars())


quiet_option = click.option(
    "--quiet", "-q", is_flag=True, expose_value=False, callback=_keep_quiet, help="Print results and warnings only."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the saved format in place of the table.")
output_options = together(
    click.option("--output", "-o", type=OUTPUT_FILE, help="Save it as JSON. - is standard output."), json_option
)


def guarded(command: click.Command) -> click.Command:
    """With its outputs checked before it starts."""
    work = command.callback
    assert work

    def checked(**options: Any) -> None:
        require_writable([options[str(each.name)] for each in command.params if each.type is OUTPUT_FILE], options)
        if options.get("figure"):
            report.figure_format(options["figure"])
        work(**options)

    command.callback = checked
    return quiet_option(command)


def deliver(result: Any, options: dict[str, Any], **savers: Callable[[Path], None]) -> None:
    """`savers` write further options' files, or take the place of the result's own."""
    result = naming_flags(result)
    if hasattr(result, "settings"):
        command = shlex.join(["infocut", *click.get_current_context().obj])
        result = replace(result, settings={"command": command, **result.settings})
    write_each({"output": result.save, **writers_of(result), **savers}, options, partial(show, result))
    if options.get("report") and not options["as_json"]:
        inform("", f"Report: {options['report']}")


def writers_of(result: Any) -> dict[str, Callable[[Path], None]]:
    return {
        "csv": lambda path: write_whole(path, report.as_csv(result)),
        "report": lambda path: report.write_report(result, path),
        "figure": lambda path: report.write_figure(result, path),
    }


def write_each(writers: dict[str, Callable[[Path], None]], options: dict[str, Any], last: Callable[[], None]) -> None:
    """Each file that the options ask for, and then `last`, since the pipe may close. One failure costs no other."""
    failures: list[Exception] = []
    jobs: list[Callable[[], None]] = [partial(own, options[name]) for name, own in writers.items() if options.get(name)]
    for job in [*jobs, last]:
        try:
            job()
        except Exception as error:
            failures.append(error)
    if others := [error for error in failures if not isinstance(error, InputError)]:
        raise others[0]
    if failures:
        raise InputError(" ".join(map(str, failures)))


def show(result: Any) -> None:
    if click.get_current_context().params["as_json"]:
        click.echo(result.to_json())
    elif _is_piped():
        say_notes(result.notes)
    else:
        report.print_result(result, is_quiet=_is_quiet())


def inform(*lines: str, err: bool = False) -> None:
    """Say what is neither a result nor a warning."""
    if not _is_quiet():
        click.echo("\n".join(map(printable, lines)), err=err or _is_piped())


def say_notes(notes: Iterable[str]) -> None:
    for note in naming_flags(tidy(notes)):
        if not (_is_quiet() and note.severity == "remark"):
            click.echo(f"Note: {printable(note)}", err=True)


def _is_quiet() -> bool:
    return "quiet" in click.get_current_context().meta


def _is_piped() -> bool:
    """Whether standard output is for a program to read."""
    options = click.get_current_context().params
    return options["as_json"] or any(value is STANDARD_OUTPUT for value in options.values())
