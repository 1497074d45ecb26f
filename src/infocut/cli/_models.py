"""The commands that use a trained model: `sample`, `score`, `fill` and `predict`."""

from typing import Any

import click
import numpy as np

from infocut import networks
from infocut.cli import _tables
from infocut.cli._data import data_options, open_data
from infocut.cli._limits import require_sizes
from infocut.cli._networks import is_plain_table
from infocut.cli._output import say_notes, together
from infocut.cli._rows import check_rows_output, rows_options, write_rows
from infocut.data.arrays import allowing_gaps
from infocut.io import Table, load, read_table, unnamed
from infocut.runtime import MAX_VALUES_IN_MEMORY, InputError

_model_and_data = together(
    click.argument("model"), data_options, _tables.date_option, _tables.seed_option, rows_options
)


@click.command()
@click.argument("path", metavar="MODEL")
@click.option(
    "--samples",
    "-n",
    "n_samples",
    type=click.IntRange(1, MAX_VALUES_IN_MEMORY),
    default=16,
    help="How many (default 16).",
)
@_tables.seed_option
@rows_options
def sample(path: str, n_samples: int, seed: int, output: Any, as_json: bool) -> None:
    """Draw samples from a Born machine that `infocut train` saved."""
    check_rows_output(output, [path])
    write_rows(_born_machine(path).sample(n_samples, rng=seed), output, as_json)


@click.command()
@_model_and_data
def score(model: str, data: tuple[str, ...], **options: Any) -> None:
    """Give each sample of DATA its log-likelihood under a Born machine, in nats. The lowest are the most unusual.

    Gaps are summed out, so a row with many scores higher. A table is written back with one more column.
    """
    check_rows_output(options["output"], [model, *data])
    require_sizes(data, options, is_held=True)
    machine = _born_machine(model)
    samples, table = _open(data, options, machine.encoding_._kinds)
    logs, notes = machine._scores_and_notes(samples)
    _write_beside(table, {"log_likelihood": logs}, options, notes)


@click.command()
@_model_and_data
@click.option(
    "--how",
    type=click.Choice(["draw", "mean", "mode"], case_sensitive=False),
    default="draw",
    help="A random draw (default), or each gap's expected or likeliest value.",
)
def fill(model: str, data: tuple[str, ...], how: str, **options: Any) -> None:
    """Fill the gaps in DATA from a Born machine, given each row's other values. Every other cell stays as it is."""
    check_rows_output(options["output"], [model, *data])
    require_sizes(data, options, is_held=True)
    machine = _born_machine(model)
    samples, table = _open(data, options, machine.encoding_._kinds)
    filled = machine.fill(samples, how=how, rng=options["seed"])
    if table is not None:
        names = dict(zip(filled.columns, table.frame.columns, strict=True))
        gaps = {name: unnamed(samples[name]).is_null() for name in names if samples[name].has_nulls()}
        filled = table.filled({names[name]: filled[name].filter(own) for name, own in gaps.items()})
        say_notes(table.notes)
    write_rows(filled, options["output"], options["as_json"], table.separator if table else None)


@click.command()
@_model_and_data
def predict(model: str, data: tuple[str, ...], **options: Any) -> None:
    """Predict for each sample of DATA, with a model from `infocut train --target`.

    A table is written back with the prediction, and for a classifier its probability, in further columns.
    """
    check_rows_output(options["output"], [model, *data])
    require_sizes(data, options, is_held=True)
    if not hasattr(predictor := load(model), "predict"):
        raise InputError(f"{model} holds no classifier or regressor. Save one with infocut train --target --output.")
    samples, table = _open(data, options, predictor._kinds)
    with allowing_gaps():
        samples = samples.to_array() if table is None else samples
    if hasattr(predictor, "classes_"):
        chances = predictor.predict_proba(samples)
        results = {"prediction": predictor.classes_[chances.argmax(axis=1)], "probability": chances.max(axis=1)}
    else:
        results = {"prediction": predictor.predict(samples)}
    _write_beside(table, results, options, ())


def _born_machine(path: str) -> Any:
    if not isinstance(model := load(path), networks.BornMachine):
        raise InputError(f"{path} holds no Born machine. Save one with infocut train --output, and no --target.")
    return model


def _open(data: tuple[str, ...], options: dict[str, Any], kinds: dict[str, str]) -> tuple[Any, Table | None]:
    """The samples, and the table if the model knows its columns by name. They are read as they were in training."""
    if options["samples"] and not data[0].lower().startswith("field:"):
        raise InputError("--samples would pick rows at random, and the results could not be matched to them.")
    if not (kinds and is_plain_table(data, options)):
        return open_data(data, options), None
    settings = _tables.format_settings(options)
    settings |= {"date_order": options["date_order"], "keep_cells": True}
    table = read_table(data[0], types=kinds, columns=list(kinds), **settings)
    if len(table.frame.columns) < len(kinds):
        raise InputError("--drop names a column that the model needs.")
    return table.frame.rename(dict(zip(table.frame.columns, kinds, strict=True))), table


def _write_beside(table: Table | None, results: dict[str, Any], options: dict[str, Any], notes: Any) -> None:
    import polars as pl

    rows: Any = pl.DataFrame({name: values.tolist() for name, values in results.items()})
    if options["output"] and options["output"].suffix.lower() == ".npy":
        rows = np.asarray(next(iter(results.values())))
    elif table is not None and table.cells is not None:
        for name in results:
            # A second run's results go beside the first's.
            free = next(own for count in range(2**31) if (own := name + "_" * count) not in table.cells.columns)
            rows = rows.rename({name: free})
        rows = table.cells.hstack(rows)
    say_notes([*notes, *(table.notes if table else ())])
    write_rows(rows, options["output"], options["as_json"], table.separator if table else None)
