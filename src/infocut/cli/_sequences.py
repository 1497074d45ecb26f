"""The part of `infocut scan` that is for text, genomes and long series."""

from typing import Any

import click
from click.core import ParameterSource

from infocut import scaling
from infocut.cli._data import is_field, open_data, text_settings
from infocut.cli._options import parse_sizes
from infocut.cli._output import together
from infocut.io import Samples, holds_sequences, holds_text, read_sequence
from infocut.runtime import InputError
from infocut.scaling import UNITS, ScalingCurve

_OWN_OPTIONS = ("sequence", "lengths", "unit", "field", "lines")
_TABLE_OPTIONS = ("separator", "decimal", "missing", "header_row", "sheet")
_SHARED_OPTIONS = (
    "data",
    "models",
    "encoding",
    "effort",
    "tokens",
    "device",
    "seed",
    "jobs",
    "report",
    "figure",
    "csv",
    "output",
    "as_json",
)

sequence_options = together(
    click.option("--sequence", is_flag=True, help="DATA is running text or a series, whatever it looks like."),
    click.option("--lengths", callback=parse_sizes, help="Even total lengths, such as 2,4,8 or 8:64:8."),
    click.option("--unit", type=click.Choice(UNITS, case_sensitive=False), help="What a symbol is."),
    click.option("--field", help="The field of JSON lines, or the column of a table."),
    click.option("--lines", is_flag=True, help="Each line is a document."),
)


def is_sequence_scan(data: tuple[str, ...], options: dict[str, Any]) -> bool:
    """The flags decide if they can, and otherwise the files do."""
    given = flags_given()
    if given.keys() & {"sequence", "field", "lines"}:
        return True
    if (
        not given.keys() & {"window", "drop", *_TABLE_OPTIONS}
        and not is_field(data)
        and holds_sequences(data, options["encoding"])
    ):
        return True
    if own := [flag for name, flag in given.items() if name in _OWN_OPTIONS]:
        remedy = "Leave out --window." if options["window"] else "If DATA is one, give --sequence."
        raise InputError(f"{own[0]} is for sequences. {remedy}")
    return False


def open_samples(data: tuple[str, ...], options: dict[str, Any]) -> Samples:
    """Text that is not plainly prose is tried as a table, and never taken for prose because that fails."""
    try:
        return open_data(data, options)
    except InputError as error:
        if options["window"] is None and not is_field(data) and holds_text(data):
            raise InputError(f"{error} If it is running text or a series, give --sequence.") from None
        raise


def scan_as_sequence(data: tuple[str, ...], options: dict[str, Any]) -> ScalingCurve:
    for name, flag in flags_given().items():
        if name not in (*_OWN_OPTIONS, *_TABLE_OPTIONS, *_SHARED_OPTIONS):
            remedy = {"sizes": "Give --lengths.", "estimators": "Give --model.", "window": "Give --lengths."}
            advice = remedy.get(name, "To scan it as samples of one length, give --window.")
            raise InputError(f"{flag} is not for the scan of a sequence. {advice}")
    documents = read_sequence(data, field=options["field"], lines=options["lines"], **text_settings(options))
    return scaling.scan_sequence(
        documents,
        lengths=options["lengths"],
        model=[name.strip() for listed in options["models"] for name in listed.split(",")] or "auto",
        unit=options["unit"] or ("tokens" if options["tokens"] else None),
        effort=options["effort"],
        device=options["device"] or "cpu",
        rng=options["seed"],
    )


def flags_given() -> dict[str, str]:
    context = click.get_current_context()
    flags = {str(option.name): option.opts[0] for option in context.command.params if option.expose_value}
    return {name: flag for name, flag in flags.items() if context.get_parameter_source(name) != ParameterSource.DEFAULT}
