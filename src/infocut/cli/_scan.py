"""`infocut scan`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from infocut import cuts, scaling
from infocut.cli import _tables
from infocut.cli._data import FIELDS_HELP, data_arguments, data_options
from infocut.cli._help import GroupedCommand
from infocut.cli._limits import require_sizes
from infocut.cli._options import OUTPUT_FILE, checkpoint_option, parse_sizes, scheduler_option
from infocut.cli._output import (
    csv_option,
    deliver,
    figure_option,
    output_options,
    report_option,
    together,
)
from infocut.cli._sequences import flags_given, is_sequence_scan, open_samples, scan_as_sequence, sequence_options
from infocut.data import SYMMETRIES
from infocut.estimators import BY_NAME, Gaussian, capabilities_of, find_estimator
from infocut.io import Samples, load, read_samples
from infocut.runtime import (
    MAX_EPOCHS,
    MAX_FEATURES,
    MAX_PAIRED_FEATURES,
    MAX_REPEATS,
    InputError,
    Note,
    on_cluster,
    remark,
)
from infocut.scaling import CUT_FAMILIES, EFFORTS, checked_lengths

# The flag that sets each field of an estimator.
_ESTIMATOR_FLAGS = {
    "copula": "--copula",
    "bias_correction": "--no-bias-correction",
    "recipe": "--recipe",
    "readout": "--readout",
    "n_epochs": "--epochs",
    "device": "--device",
}
_FIT_OPTIONS = ("models", "effort", "periodic", "periodic_axis", "symmetries", "device", "checkpoint", "scheduler")


def _choice(*names: str) -> "click.Choice[str]":
    return click.Choice(names, case_sensitive=False)


fit_options = together(
    click.option(
        "--effort", type=_choice(*EFFORTS), default="standard", help="The work that auto spends on its models."
    ),
    click.option(
        "--model",
        "models",
        multiple=True,
        help="Those that auto may choose among, such as hidden-tree. For sequences: auto (default), counts, recurrent, "
        "or a language model's name or folder, repeated to overlay them.",
    ),
    click.option("--periodic", is_flag=True, help="The grid wraps around."),
    click.option("--periodic-axis", type=click.IntRange(1, 3), multiple=True, help="Only this axis does, from 1."),
    click.option(
        "--symmetries", multiple=True, help=f"Those of the distribution, with commas: {', '.join(SYMMETRIES)}."
    ),
    click.option("--device", help="Where networks are trained: cpu (default), or a PyTorch device such as cuda."),
    _tables.seed_option,
    _tables.jobs_option,
    checkpoint_option,
    scheduler_option,
)
density_options = together(
    click.option("--save-density", type=OUTPUT_FILE, help="Keep the fitted density as .npz. It holds no row of DATA."),
    click.option("--density", metavar="FILE", help="Ask a saved density about DATA, in place of a new fit."),
)
scan_options = together(
    click.option(
        "--estimator",
        "estimators",
        multiple=True,
        help=f"auto (default), {', '.join(BY_NAME)}. Name several, with commas or more flags, to overlay them.",
    ),
    click.option("--control", is_flag=True, help="Also scan with each site shuffled on its own, which must read 0."),
    click.option(
        "--cuts", "family", default="auto", help="squares, rows, columns, prefixes, or an .npy file of masks."
    ),
    click.option("--sizes", callback=parse_sizes, help="Such as 1:26 (both ends count), 2:26:4 or 1,5,10."),
    fit_options,
    data_options,
    click.option("--copula", is_flag=True, default=None, help="Gaussian: use the normal scores of ranks."),
    click.option("--no-bias-correction", "uncorrected", is_flag=True, help="Gaussian: eq. 34 as the paper has it."),
    click.option("--recipe", type=_choice("tuned", "paper"), help="Classifier: ours (default), or the authors'."),
    click.option("--readout", type=_choice("dv", "direct"), help="Classifier: eq. 30 (default), or eq. 29."),
    click.option("--epochs", "n_epochs", type=click.IntRange(1, MAX_EPOCHS), help="Chain: passes over the samples."),
    click.option(
        "--repeats",
        type=click.IntRange(1, MAX_REPEATS),
        default=1,
        help="Fits of each cut, for an estimator that is random.",
    ),
    report_option,
    figure_option,
    csv_option,
    output_options,
)


@click.command(cls=GroupedCommand, epilog=FIELDS_HELP)
@density_options
@scan_options
@sequence_options
def scan(data: tuple[str, ...], family: str, **options: Any) -> None:
    """Measure how MI grows across cuts of DATA, and name its law.

    DATA is one or more array files (.npy, .npz, HDF5, .mat, .pt, TIFF or IDX), tables with a row for each sample,
    lattices or bit strings as text, JSON counts, or folders of PNG or JPEG images;
    mnist, fashion-mnist or cifar10, which are downloaded; or a built-in field such as
    field:neighbor-strong.

    Prose, FASTA, JSON lines, folders of them, and arrays with one axis are sequences: the scan measures the MI
    between the halves of a window against its length. --window cuts text into samples instead.
    """
    require_scannable(data, options)
    if options["lengths"]:
        checked_lengths(options["lengths"])
    if is_sequence_scan(data, options):
        deliver(scan_as_sequence(data, options), options)
        return
    samples = open_samples(data, options)
    settings = scan_settings(samples, family, options)
    with on_cluster(options["scheduler"]):
        if options["density"] or options["save_density"]:
            density, curve = _by_density(samples, settings, options)
        else:
            density, curve = None, scaling.scan(samples, **settings)
    curve = replace(curve, settings={**curve.settings, "data_arguments": data_arguments(data, options)})
    deliver(curve, options, **{"save_density": density.save} if density else {})


def _by_density(
    samples: Samples, settings: dict[str, Any], options: dict[str, Any]
) -> tuple[scaling.Density, scaling.ScalingCurve]:
    if [settings.pop(name) for name in ("estimator", "control", "n_repeats")] != [["auto"], False, 1]:
        raise InputError("A density is one fit of the default scan. Leave out --estimator, --control and --repeats.")
    density = load_density(options["density"]) if options["density"] else scaling.fit_density(samples, **settings)
    curve = density.curve(settings["cuts"], sizes=settings["sizes"], samples=samples if options["density"] else None)
    return density, replace(curve, notes=(*curve.notes, *unused_fit_flags(options)))


def load_density(path: str) -> scaling.Density:
    if not isinstance(density := load(path), scaling.Density):
        raise InputError(f"{path} is not a density. Make one with --save-density.")
    return density


def unused_fit_flags(options: dict[str, Any]) -> list[Note]:
    unused = [flag for name, flag in flags_given().items() if options["density"] and name in _FIT_OPTIONS]
    cause = f"A saved density keeps the settings of its fit, so {', '.join(unused)} did nothing."
    return [remark("unused-flags", cause)] if unused else []


def require_scannable(data: tuple[str, ...], options: dict[str, Any]) -> None:
    named = [each for each in _configure_estimators(options) if each != "auto"]
    is_paired = any(isinstance(each, Gaussian) for each in named)
    is_held = not all(capabilities_of(each).streams for each in named)
    require_sizes(data, options, MAX_PAIRED_FEATURES if is_paired else MAX_FEATURES, is_held=is_held)


def scan_settings(samples: Samples, family: str, options: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `infocut.scan` that the flags stand for."""
    estimators = _configure_estimators(options)
    return fit_settings(samples, options) | {
        "cuts": _open_cuts(family),
        "estimator": estimators,
        "device": options["device"] if options["device"] and "auto" in estimators else "cpu",
        "n_repeats": options["repeats"],
        **{name: options[name] for name in ("sizes", "control")},
    }


def fit_settings(samples: Samples, options: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `infocut.fit_density` that `fit_options` stand for."""
    n_axes, axes = len(samples.shape) - samples._has_channels, options["periodic_axis"]
    if max(axes, default=0) > n_axes:
        raise InputError(f"--periodic-axis {max(axes)} does not fit: the grid has {n_axes} axes.")
    return {
        "device": options["device"] or "cpu",
        "periodic": [axis + 1 in axes for axis in range(n_axes)] if axes else options["periodic"],
        "models": [name for name in options["models"] if name.lower() != "auto"] or None,
        "rng": options["seed"],
        "n_jobs": options["jobs"],
        **{name: options[name] for name in ("effort", "checkpoint", "symmetries")},
    }


def _open_cuts(family: str) -> str | cuts.Cuts:
    if family.lower() in CUT_FAMILIES or not (Path(family).suffix or Path(family).is_file()):
        return family
    masks = read_samples(family, channel_axis=None).to_array()
    try:
        return cuts.from_masks(masks)
    except InputError as error:
        raise InputError(f"{family}: {error}") from None


def _configure_estimators(options: dict[str, Any]) -> list[Any]:
    """The estimators named, each with the flags that it takes."""
    names = [name for listed in options["estimators"] for name in listed.lower().replace(",", " ").split()] or ["auto"]
    for name in names:
        find_estimator(name, auto=None)
    options = {**options, "bias_correction": False if options["uncorrected"] else None}
    settings = {name: options[name] for name in _ESTIMATOR_FLAGS if options[name] is not None}
    accepted = {name: settings.keys() & kind.__dataclass_fields__.keys() for name, kind in BY_NAME.items()}
    accepted["auto"] = settings.keys() & {"device"}
    for setting in settings:
        if not any(setting in accepted[name] for name in names):
            owners = " or ".join(name for name in accepted if setting in accepted[name])
            raise InputError(
                f"{_ESTIMATOR_FLAGS[setting]} cannot be used with the {' or '.join(names)} estimator. "
                f"It goes with --estimator {owners}."
            )
    return [BY_NAME[own](**{key: settings[key] for key in accepted[own]}) if own in BY_NAME else own for own in names]
