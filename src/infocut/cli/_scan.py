"""`infocut scan`."""

from dataclasses import fields as dataclass_fields
from pathlib import Path
from typing import Any

import click

from infocut import cuts, fields, scaling
from infocut.cli import _tables
from infocut.cli._options import parse_shape, parse_sizes
from infocut.cli._output import check_outputs, deliver, output_options, report_option
from infocut.core.errors import InputError
from infocut.estimators._names import BY_NAME
from infocut.io import Samples, read_samples
from infocut.scaling._scan import CUT_FAMILIES

_FIELD_PREFIX = "field:"
_FIELD_SAMPLES = 70_000
_FILE_OPTIONS = ("key", "crop", "color", "channel_axis", "drop")
# The flag that sets each field of an estimator.
_ESTIMATOR_FLAGS = {
    "copula": "--copula",
    "bias_correction": "--no-bias-correction",
    "recipe": "--recipe",
    "readout": "--readout",
    "device": "--device",
}


def _choice(*names: str) -> "click.Choice[str]":
    return click.Choice(names, case_sensitive=False)


@click.command(epilog=f"\b\nFields: {', '.join(fields.PRESETS[:3])},\n{', '.join(fields.PRESETS[3:])}.")
@click.argument("data", nargs=-1, required=True)
@click.option("--estimator", type=_choice("auto", *BY_NAME), default="auto", help="How to estimate MI.")
@click.option("--cuts", "family", default="auto", help="squares, rows, columns, prefixes, or an .npy file of masks.")
@click.option("--sizes", callback=parse_sizes, help="Such as 1:26 (both ends count), 2:26:4 or 1,5,10.")
@click.option("--shape", callback=parse_shape, help="The grid of a field or of flat rows, such as 28x28.")
@click.option("--crop", callback=parse_shape, help="Keep each sample's centre, such as 28x28.")
@click.option("--color/--gray", " /--grey", default=None, help="Keep channels together, or take luminance (default).")
@click.option("--channel-axis", help="An array's axis of channels (0 holds the samples), auto or none.")
@click.option("--key", multiple=True, help="The array to read from an .npz file. Repeat it to join several.")
@click.option(
    "--samples",
    type=click.IntRange(min=1),
    help=f"How many to pick at random from files, or to draw from a field (default {_FIELD_SAMPLES}).",
)
@click.option("--coupling", type=float, help="A field's coupling q, in place of the preset's.")
@click.option("--copula", is_flag=True, default=None, help="Gaussian: use the normal scores of ranks.")
@click.option("--no-bias-correction", "uncorrected", is_flag=True, help="Gaussian: eq. 34 as the paper has it.")
@click.option("--recipe", type=_choice("tuned", "paper"), help="Classifier: ours (default), or the authors'.")
@click.option("--readout", type=_choice("dv", "direct"), help="Classifier: eq. 30 (default), or eq. 29.")
@click.option("--device", help="Neural estimators: a PyTorch device, such as cuda.")
@click.option(
    "--repeats", type=click.IntRange(min=1), default=1, help="Fits of each cut, for an estimator that is random."
)
@_tables.seed_option
@_tables.jobs_option
@_tables.drop_option
@_tables.format_options
@report_option
@output_options
def scan(data: tuple[str, ...], family: str, **options: Any) -> None:
    """Measure how MI grows across cuts of DATA, and name its law.

    DATA is one or more .npy, .npz or IDX files, tables with a row for each sample, or folders of PNG or
    JPEG images; or a built-in field such as field:neighbor-strong.
    """
    check_outputs(options, [*data, family])
    curve = scaling.scan(
        _open_field(data, options) if data[0].lower().startswith(_FIELD_PREFIX) else _open_files(data, options),
        _open_cuts(family),
        estimator=_configure_estimator(options),
        sizes=options["sizes"],
        n_repeats=options["repeats"],
        rng=options["seed"],
        n_jobs=options["jobs"],
    )
    deliver(curve, options)


def _open_field(data: tuple[str, ...], options: dict[str, Any]) -> Samples:
    if len(data) > 1:
        raise InputError(f"{data[0]} cannot be joined with other data. Scan one field at a time.")
    for name in _FILE_OPTIONS:
        if options[name]:
            raise InputError(f"--{name.replace('_', '-')} is for files. A field takes --shape and --coupling.")
    field = fields.preset(data[0][len(_FIELD_PREFIX) :], options["shape"] or (28, 28), options["coupling"])
    return field.stream(options["samples"] or _FIELD_SAMPLES, rng=options["seed"])


def _open_files(data: tuple[str, ...], options: dict[str, Any]) -> Samples:
    if options["coupling"] is not None:
        raise InputError("--coupling is for a built-in field, such as field:neighbor.")
    axis = (options["channel_axis"] or "auto").lower()
    if axis not in ("auto", "none") and not axis.removeprefix("-").isdecimal():
        raise InputError(f"--channel-axis must be a number such as -1, auto or none, not {axis!r}.")
    return read_samples(
        data,
        key=options["key"],
        shape=options["shape"],
        channel_axis="auto" if axis == "auto" else None if axis == "none" else int(axis),
        crop=options["crop"],
        color=bool(options["color"]),
        n_samples=options["samples"],
        rng=options["seed"],
        table_options=_tables.format_settings(options),
    )


def _open_cuts(family: str) -> str | cuts.Cuts:
    if family.lower() in CUT_FAMILIES or not (Path(family).suffix or Path(family).is_file()):
        return family
    masks = read_samples(family, channel_axis=None).to_array()
    try:
        return cuts.from_masks(masks)
    except InputError as error:
        raise InputError(f"{family}: {error}") from None


def _configure_estimator(options: dict[str, Any]) -> Any:
    """The estimator named, or the one that the flags given belong to."""
    options = {**options, "bias_correction": False if options["uncorrected"] else None}
    settings = {name: options[name] for name in _ESTIMATOR_FLAGS if options[name] is not None}
    if not settings:
        return options["estimator"]
    for name, kind in BY_NAME.items():
        accepted = {field.name for field in dataclass_fields(kind)}
        if options["estimator"] in ("auto", name) and settings.keys() <= accepted:
            return kind(**settings)
    flags = " and ".join(_ESTIMATOR_FLAGS[name] for name in settings)
    owner = "one estimator" if options["estimator"] == "auto" else f"the {options['estimator']} estimator"
    raise InputError(f"{flags} cannot be used with {owner}. See infocut scan --help.")
