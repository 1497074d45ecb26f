"""`infocut design` and `infocut train`."""

from pathlib import Path
from typing import Any

import click

from infocut import networks
from infocut.cli import _tables
from infocut.cli._data import FIELDS_HELP, data_options, open_data
from infocut.cli._limits import require_few_tensors, require_sizes
from infocut.cli._options import OUTPUT_FILE, checkpoint_option
from infocut.cli._output import deliver, inform, json_option, output_options, report_option
from infocut.cli._shots import bases_option, open_shots
from infocut.cli._targets import fit_supervised
from infocut.io import TABLE_FORMATS, format_of, load
from infocut.runtime import (
    MAX_COMPONENTS,
    MAX_EPOCHS,
    MAX_FEATURES,
    MAX_PAIRED_FEATURES,
    InputError,
)

_levels_option = click.option(
    "--levels",
    type=click.IntRange(2, 256),
    help="Bins for each number. By default a table has none, and an image 2. With --density, functions (6).",
)
_STRUCTURES = ("mps", "tree", "design", "peps", "mera")
_BORN_FLAGS = {
    "levels": "--levels",
    "density": "--density",
    "n_components": "--components",
    "max_sweeps": "--max-sweeps",
}
_ROW_FLAGS = {"bases": "--bases", "weight": "--weight"}
_SUPERVISED_FLAGS = {"task": "--task", "pool": "--pool", "shift": "--shift", "n_epochs": "--epochs"}


def is_plain_table(data: tuple[str, ...], options: dict[str, Any]) -> bool:
    is_plain = len(data) == 1 and not any(
        options[name] for name in ("shape", "crop", "window", "tokens", "key", "sample_axis")
    )
    return is_plain and Path(data[0]).is_file() and format_of(Path(data[0])) in TABLE_FORMATS


def _open(data: tuple[str, ...], options: dict[str, Any]) -> tuple[Any, Any]:
    """The data, and the table if they are one: a plain table keeps its names and categories."""
    if not is_plain_table(data, options):
        return open_data(data, options), None
    table = _tables.open_table(data[0], options)
    if (n_wanted := options["samples"] or len(table.frame)) > len(table.frame):
        raise InputError(f"{data[0]} holds {len(table.frame):,} rows, fewer than the {n_wanted:,} asked for.")
    return table.frame.sample(n_wanted, seed=options["seed"] % 2**64) if options["samples"] else table.frame, table


@click.command(epilog=FIELDS_HELP)
@click.option("--max-bond", type=click.IntRange(min=1), default=16, help="The largest bond (default 16).")
@click.option("--max-parameters", type=click.IntRange(1, 2**63), help="A budget to share among the bonds.")
@_levels_option
@data_options
@_tables.type_options
@_tables.seed_option
@checkpoint_option
@report_option
@output_options
def design(data: tuple[str, ...], **options: Any) -> None:
    """Find an MPS order or a tree, with bond sizes, that fits DATA's MI.

    DATA is whatever `infocut scan` takes. A table may also have categories.
    """
    require_sizes(data, options, MAX_PAIRED_FEATURES, is_held=True)
    samples, table = _open(data, options)
    limits = {name: options[name] for name in ("levels", "max_bond", "max_parameters", "checkpoint")}
    plan = networks.design(samples, **limits, rng=options["seed"])
    deliver(_tables.about_table(plan, table) if table else plan, options)


@click.command(epilog=FIELDS_HELP)
@click.option(
    "--structure",
    default="mps",
    help="mps (the given order; default), tree, design, peps, mera, or a saved DESIGN.json.",
)
@click.option("--candidate", help="A design's candidate, in place of its best.")
@click.option("--max-bond", type=click.IntRange(min=1), help="The largest bond (default 16; 2 for peps and mera).")
@_levels_option
@click.option("--density", is_flag=True, help="Model an image's numbers as they are, as a table's are by default.")
@click.option(
    "--components", "n_components", type=click.IntRange(1, MAX_COMPONENTS), help="Mix this many networks (default 1)."
)
@bases_option
@_tables.weight_option
@click.option("--target", "-t", help="Predict this column of a table, or this array of an .npz file.")
@click.option(
    "--task",
    type=click.Choice(["classify", "regress"], case_sensitive=False),
    help="By default, categories and a few whole numbers are classified.",
)
@click.option("--pool", type=click.IntRange(min=1), help="With --target, average blocks of pixels of this side.")
@click.option("--shift", type=click.IntRange(min=0), help="With --target, move images by up to this many pixels.")
@click.option(
    "--epochs", "n_epochs", type=click.IntRange(1, MAX_EPOCHS), help="With --target, passes over the samples."
)
@click.option(
    "--validation-fraction",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.1,
    help="Held out to stop early (default 0.1).",
)
@click.option("--max-sweeps", type=click.IntRange(min=1), help="Default 30.")
@data_options
@_tables.type_options
@_tables.seed_option
@checkpoint_option
@report_option
@click.option("--output", "-o", type=OUTPUT_FILE, help="Save the model, such as model.npz.")
@json_option
def train(data: tuple[str, ...], structure: str, candidate: str | None, **options: Any) -> None:
    """Train a Born machine on DATA or, with --target, a classifier or a regressor."""
    chosen: Any = structure.lower() if structure.lower() in _STRUCTURES else _load_design(structure)
    own = _SUPERVISED_FLAGS if options["target"] else _BORN_FLAGS
    foreign = _BORN_FLAGS | _ROW_FLAGS if options["target"] else _SUPERVISED_FLAGS
    if flags := [flag for name, flag in foreign.items() if options[name]]:
        raise InputError(f"{flags[0]} {'does not go with' if options['target'] else 'needs'} --target.")
    if candidate and isinstance(chosen, str) and (chosen != "design" or options["target"]):
        raise InputError("--candidate needs --structure design, or with --target a saved design.")
    require_sizes(data, options, MAX_FEATURES if options["target"] else MAX_PAIRED_FEATURES, is_held=True)
    if chosen in ("peps", "mera") and not options["target"]:
        require_few_tensors(chosen, data, options)
    samples, table, rows = _open_training(data, options)
    if candidate:
        if chosen == "design":
            bond, options["max_bond"] = options["max_bond"] or 16, None
            first, options["checkpoint"] = (
                options["checkpoint"] and Path(options["checkpoint"], job) for job in ("design", "train")
            )
            chosen = networks.design(
                samples, levels=options["levels"], max_bond=bond, rng=options["seed"], checkpoint=first
            )
        named = {each.name: each for each in chosen.candidates}
        if (chosen := named.get(candidate.lower())) is None:
            raise InputError(f"The design has no candidate {candidate!r}. Choose from {', '.join(named)}.")
    settings = {name: options[name] for name in (*own, "max_bond") if options[name]}
    settings |= {
        "structure": chosen,
        "validation_fraction": options["validation_fraction"],
        "random_state": options["seed"],
    }
    if options["target"]:
        model = fit_supervised(samples, table, data, options, settings)
    else:
        model = networks.BornMachine(**settings).fit(samples, **rows, checkpoint=options["checkpoint"])
        if options["report"] or options["as_json"]:
            model.training_._measured()
        model.training_._awaiting(None)
    if table:
        model.training_ = _tables.about_table(model.training_, table)
    deliver(model.training_, options, output=model.save)
    if not options["as_json"]:
        inform(f"Model: {options['output'] or 'not saved. Give --output to keep it.'}")


def _open_training(data: tuple[str, ...], options: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """Also the arguments of `fit` that have a value for each row."""
    rows = {}
    if options["bases"]:
        samples, rows["bases"], table = open_shots(data, options)
    else:
        samples, table = _open(data, options)
    if options["weight"]:
        if table is None or options["samples"]:
            raise InputError("--weight names a column of a whole table. With --bases, that must name a column too.")
        rows["sample_weight"] = _tables.weights_of(table, options)
        if not options["bases"]:
            samples = samples[[name for name in samples.columns if name != table.find(options["weight"])]]
    return samples, table, rows


def _load_design(path: str) -> networks.Design:
    if not Path(path).exists():
        raise InputError(
            f"--structure must be {', '.join(_STRUCTURES)} or a saved design, and there is no file {path}."
        )
    if not isinstance(plan := load(path), networks.Design):
        raise InputError(f"{path} holds no design. Make one with infocut design --output.")
    return plan
