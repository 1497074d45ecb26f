"""The commands that use a trained model: `sample`, `score`, `fill`, `predict` and `export`."""

import json
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
import numpy as np

from infocut import networks
from infocut.cli import _tables
from infocut.cli._data import data_options, is_field, open_data
from infocut.cli._limits import require_sizes
from infocut.cli._networks import is_plain_table
from infocut.cli._options import OUTPUT_FILE
from infocut.cli._output import inform, say_notes, together
from infocut.cli._rows import check_rows_output, rows_options, write_rows
from infocut.cli._shots import bases_option, open_shots
from infocut.io import Samples, Table, load, read_table, unnamed
from infocut.runtime import MAX_VALUES_IN_MEMORY, InputError, write_whole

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
@click.option("--bases", metavar="LETTERS", help="Measure the qubits in these Pauli bases, such as XZZY, or X for all.")
@_tables.seed_option
@rows_options
def sample(path: str, n_samples: int, bases: str | None, seed: int, output: Any, as_json: bool) -> None:
    """Draw samples from a Born machine that `infocut train` saved."""
    check_rows_output(output)
    write_rows(_born_machine(path).sample(n_samples, bases=bases, rng=seed), output, as_json)


@click.command()
@_model_and_data
@bases_option
def score(model: str, data: tuple[str, ...], **options: Any) -> None:
    """Give each sample of DATA its log-likelihood under a Born machine, in nats. The lowest are the most unusual.

    Gaps are summed out, so a row with many scores higher. A table is written back with one more column.
    """
    _check(data, options)
    machine = _born_machine(model)
    if options["bases"]:
        shots, bases, table = open_shots(data, {**options, "types": ()})
        logs = machine.score_samples(shots, bases=bases)
    else:
        with _opened(data, options, machine.encoding_._kinds) as (samples, table):
            logs = machine.score_samples(samples)
    _write_beside(table, {"log_likelihood": logs}, options)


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
    _check(data, options)
    machine = _born_machine(model)
    with _opened(data, options, machine.encoding_._kinds) as (samples, table):
        filled = machine.fill(samples, how=how, rng=options["seed"])
    if table is not None:
        import polars as pl

        is_array = isinstance(filled, np.ndarray)
        columns = map(pl.Series, filled.reshape(len(filled), -1).T.tolist()) if is_array else filled
        pairs = ((read, unnamed(own)) for read, own in zip(table.frame, columns, strict=True) if read.has_nulls())
        fills = {read.name: own.filter(unnamed(read).is_null()) for read, own in pairs}
        fills = {name: own.fill_nan(None) if own.dtype.is_float() else own for name, own in fills.items()}
        filled = filled if is_array and _suffix(options) in (".npy", ".png") else table.filled(fills)
    write_rows(filled, options["output"], options["as_json"], table.separator if table else None)


@click.command()
@_model_and_data
def predict(model: str, data: tuple[str, ...], **options: Any) -> None:
    """Predict for each sample of DATA, with a model from `infocut train --target`.

    A table is written back with the prediction, and for a classifier its probability, in further columns.
    """
    _check(data, options)
    if not hasattr(predictor := load(model), "predict"):
        raise InputError(f"{model} holds no classifier or regressor. Save one with infocut train --target --output.")
    with _opened(data, options, predictor._kinds) as (samples, table):
        samples = samples.to_array() if isinstance(samples, Samples) else samples
        if hasattr(predictor, "classes_"):
            chances = predictor.predict_proba(samples)
            results = {"prediction": predictor.classes_[chances.argmax(axis=1)], "probability": chances.max(axis=1)}
        else:
            results = {"prediction": predictor.predict(samples)}
    _write_beside(table, results, options)


@click.command()
@click.argument("model")
@click.option("--max-layers", type=click.IntRange(min=1), help="Approximate it by this many layers of two-qubit gates.")
@click.option("--qasm", type=click.Choice(["2", "3"]), default="2", help="The version of OpenQASM (default 2).")
@click.option("--output", "-o", type=OUTPUT_FILE, help="A file such as state.qasm. By default the circuit is printed.")
@click.option("--json", "as_json", is_flag=True, help="Print its size, its fidelity and its text as JSON.")
def export(model: str, max_layers: int | None, qasm: str, output: Any, as_json: bool) -> None:
    """Write a circuit that prepares a Born machine's state, as OpenQASM. Site 0 is the highest qubit."""
    machine = _born_machine(model)
    circuit = machine.to_circuit(max_layers)
    from qiskit import qasm2, qasm3, transpile

    # Higher levels drop gates that are nearly the identity.
    plain = transpile(circuit, basis_gates=["u3", "cx"], optimization_level=1, seed_transpiler=0)
    text = (qasm2 if qasm == "2" else qasm3).dumps(plain) + "\n"
    size = {"n_qubits": plain.num_qubits, "n_cx": plain.count_ops().get("cx", 0), "depth": plain.depth()}
    fidelity = circuit.metadata["fidelity"]
    if output:
        write_whole(output, text)
    if as_json:
        click.echo(json.dumps({**size, "fidelity": fidelity, "qasm": text}))
    elif not output:
        click.echo(text, nl=False)
    summary = "{n_qubits:,} qubits, {n_cx:,} CX gates, depth {depth:,}.".format(**size)
    inform(f"{summary} Fidelity to the model: {fidelity:.6f}.", err=not output)
    say_notes(note for note in machine.notes if note.kind in ("phases", "not-the-state"))


def _check(data: tuple[str, ...], options: dict[str, Any]) -> None:
    check_rows_output(options["output"])
    require_sizes(data, options, is_held=True)
    if options["samples"] and not is_field(data):
        raise InputError("--samples would pick rows at random, and the results could not be matched to them.")


def _born_machine(path: str) -> Any:
    if not isinstance(model := load(path), networks.BornMachine):
        raise InputError(f"{path} holds no Born machine. Save one with infocut train --output, and no --target.")
    return model


@contextmanager
def _opened(
    data: tuple[str, ...], options: dict[str, Any], kinds: dict[str, str]
) -> Iterator[tuple[Any, Table | None]]:
    """The samples, and their table if they are one. Its notes and the model's warnings are said afterwards."""
    is_table = is_plain_table(data, {**options, "shape": None})
    samples, table = _read_rows(data[0], options, kinds) if is_table else (open_data(data, options), None)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield samples, table
    said = (each.message.args[0] if isinstance(each.message, Warning) else each.message for each in caught)
    say_notes([*said, *(table.notes if table else ())])


def _read_rows(path: str, options: dict[str, Any], kinds: dict[str, str]) -> tuple[Any, Table]:
    """Columns are read as they were in training: by name, or else in order as numbers."""
    settings = _tables.format_settings(options)
    settings |= {"date_order": options["date_order"], "keep_cells": True, "keep_rows": True}
    table = read_table(path, types=kinds, columns=list(kinds) or None, **settings)
    if len(table.frame.columns) < len(kinds):
        raise InputError("--drop names a column that the model needs.")
    if kinds:
        return table.frame.rename(dict(zip(table.frame.columns, kinds, strict=True))), table
    if options["shape"] and math.prod(options["shape"]) != table.frame.width:
        raise InputError(f"{path} has {table.frame.width:,} columns, which do not fill that --shape.")
    is_numeric = set(table.kinds.values()) == {"number"}
    rows = table.frame.to_numpy() if is_numeric else np.array(table.frame.rows(), dtype=object)
    return rows.reshape(len(rows), *options["shape"] or [-1]), table


def _suffix(options: dict[str, Any]) -> str:
    return options["output"].suffix.lower() if options["output"] else ""


def _write_beside(table: Table | None, results: dict[str, Any], options: dict[str, Any]) -> None:
    import polars as pl

    rows: Any = pl.DataFrame({name: values.tolist() for name, values in results.items()})
    if _suffix(options) == ".npy":
        rows = np.asarray(next(iter(results.values())))
    elif table is not None and table.cells is not None:
        for name in results:
            # A second run's results go beside the first's.
            free = next(own for count in range(2**31) if (own := name + "_" * count) not in table.cells.columns)
            rows = rows.rename({name: free})
        rows = table.cells.hstack(rows)
    write_rows(rows, options["output"], options["as_json"], table.separator if table else None)
