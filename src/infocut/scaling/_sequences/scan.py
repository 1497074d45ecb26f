"""`infocut.scan_sequence`."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from infocut.data import Excerpts, Ints, as_documents, take_excerpts
from infocut.fitting import EFFORTS, effort_level
from infocut.models import AutoregressiveModel
from infocut.models.sequences import OfWindows, PretrainedModel, SequenceModel
from infocut.runtime import (
    VERSION,
    InputError,
    MissingExtraError,
    Note,
    Seed,
    as_seed,
    child_seed,
    find_device,
    has_kind,
    remark,
    warning,
)
from infocut.scaling._bonds import BondBound, least_dimension
from infocut.scaling._curve import Overlay, ScalingCurve, name_apart, prefixed
from infocut.scaling._law import Law
from infocut.scaling._sequences import remarks
from infocut.scaling._sequences.data import SequenceData, checked_lengths, usual_lengths
from infocut.scaling._sequences.limits import as_curve
from infocut.scaling._sequences.units import UNITS, as_symbols
from infocut.scaling._sequences.validation import COUNTS, RECURRENT, CrossValidation, SequenceReading
from infocut.scaling._summary import SequenceSummary

_AUTO = "auto"
# The characters or values that are used at standard effort. Larger data are sampled, which bounds time and memory.
_MOST_SYMBOLS = 6 * 2**20
_BOND_CAVEAT = (
    "An MPS with bonds of dimension m carries at most ln m nats across a cut, and a state of b bits at most b ln 2. "
    "These come from the lower limit of the band, concern models of the whole distribution, and are no guarantee."
)


def scan_sequence(
    data: Any,
    *,
    lengths: Iterable[int] | None = None,
    model: Any = "auto",
    unit: Literal["characters", "bytes", "words", "tokens", "values"] | None = None,
    effort: Literal["quick", "standard", "thorough"] = "standard",
    device: str = "cpu",
    rng: Seed = 0,
) -> ScalingCurve:
    """Measure how the MI between the two halves of a window grows with its length L, and name the law.

    If h(k) is the NLL of a symbol after k others, halves of m share the sum over k < m of h(k) - h(k + m). Each model's
    held-out h(k) is an upper bound, so the least is believed (Lu et al., 2021; Chen et al., L2M, 2025).

    Parameters
    ----------
    data : str, bytes, 1-D array, or a list of them
        One long sequence or many documents, which may also be the rows of an array, or what
        `infocut.io.read_sequence` returns. No window crosses the end of a document, or a NaN.
    lengths : iterable of even ints, optional
        The total lengths L. By default 2 to 256, as far as the data allow.
    model : str, path, model, or a list of them
        "auto" is the better of smoothed counts and a small recurrent network at each length of context. "counts",
        which needs no PyTorch, and "recurrent" name one. Any other name is a causal language model, on Hugging Face or
        in a folder, and counts stand in for it where they predict better. An object that meets
        `infocut.models.sequences.SequenceModel` or `infocut.models.AutoregressiveModel` is believed throughout.
        Of a list, the first gives the curve, and the others its `overlays`.
    unit : {"characters", "bytes", "words", "tokens", "values"}, optional
        By default, text is read in characters, or in tokens with a language model. An array holds tokens, which have
        no order, unless its numbers look like a series of values.
    effort : {"quick", "standard", "thorough"}
        An eighth of the standard work, or four times it.
    device : str
        A PyTorch device, for the recurrent network and language models.
    rng : int, Generator or None

    Returns
    -------
    ScalingCurve
        Its `sizes` are the lengths, and its `sequence` has the entropy rate and the models' reach.

    Examples
    --------
    >>> steps = np.random.default_rng(0).random(50_000) < 0.1
    >>> curve = scan_sequence(steps.cumsum() % 2, lengths=[2, 4, 8, 16], model="counts", effort="quick")
    >>> curve.law.name, curve.nats.round(1).tolist()
    ('boundary', [0.4, 0.4, 0.4, 0.4])
    """
    level, seed, documents = effort_level(effort), as_seed(rng), as_documents(data)
    work, sizes = EFFORTS[level][-1], None if lengths is None else checked_lengths(lengths)
    if unit not in (None, *UNITS):
        raise InputError(f"unit must be one of {', '.join(UNITS)}, not {unit!r}.")
    models = _choose_models(model, device)
    pretrained = [each.model for each in models if each.kind == "pretrained"]
    for each in pretrained:
        if sizes is not None and sizes[-1] > each.context:
            raise InputError(f"{each.name} has a context of {each.context:,} tokens, so it cannot read {sizes[-1]:,}.")
    excerpts = take_excerpts(documents, _MOST_SYMBOLS * work**0.5, child_seed(seed, 0))

    prepared: dict[PretrainedModel | None, tuple[SequenceData, CrossValidation]] = {}
    scans = []
    for each in models:
        # Our own models read the first language model's tokens, so that their curves compare.
        tokenizer = each.model if each.kind == "pretrained" else next(iter(pretrained), None)
        if tokenizer not in prepared:
            symbols = as_symbols(excerpts.stretches, unit, tokenizer, child_seed(seed, 1))
            if sizes is None:
                context = min((own.context for own in pretrained), default=math.inf)
                sizes = usual_lengths(symbols.corpus, context, doubles=bool(pretrained))
            used = SequenceData.of(symbols, sizes, documents.source, child_seed(seed, 2))
            prepared[tokenizer] = used, CrossValidation(used.blocks, sizes, work, device, child_seed(seed, 3))
        assert sizes is not None
        scans.append(_scan_with(each, *prepared[tokenizer], sizes, level))
    settings = {
        "source": documents.source,
        "data": documents._call,
        "model": ", ".join(s.curve.estimator for s in scans),
    }
    settings |= {"unit": scans[0].used.symbols.unit, "effort": level, "device": device}
    return _assemble(scans, np.asarray(sizes), excerpts, {**settings, "rng": seed, "version": VERSION})


@dataclass(frozen=True)
class _ModelScan:
    used: SequenceData
    reading: SequenceReading
    curve: Overlay


@dataclass(frozen=True)
class _Chosen:
    name: str
    # A user's model is "ready" to score, or is still to be fitted to "windows". Our own are only names.
    kind: Literal["own", "pretrained", "ready", "windows"]
    model: Any = None


def _choose_models(model: Any, device: str) -> list[_Chosen]:
    listed = model if isinstance(model, list | tuple) else [model]
    if not listed:
        raise InputError("The list of models is empty.")
    if device != "cpu":
        find_device(device)
    chosen = []
    for each in listed:
        if isinstance(each, str) and (name := each.strip().lower()) in (_AUTO, COUNTS, RECURRENT):
            if name == RECURRENT:
                find_device(device)
            chosen.append(_Chosen(name, "own"))
        elif isinstance(each, str | os.PathLike):
            chosen.append(_Chosen(os.fspath(each), "pretrained", PretrainedModel(os.fspath(each), device)))
        elif isinstance(each, SequenceModel) and not isinstance(each, type):
            chosen.append(_Chosen(type(each).__name__, "ready", each))
        elif isinstance(each, AutoregressiveModel) and not isinstance(each, type):
            chosen.append(_Chosen(type(each).__name__, "windows", OfWindows(each)))
        else:
            raise InputError(
                "model must be auto, counts, recurrent, the name or folder of a language model, or an object with a "
                f"method log_probabilities, and {each!r:.60} is not."
            )
    return chosen


def _scan_with(chosen: _Chosen, used: SequenceData, validation: CrossValidation, sizes: Ints, level: str) -> _ModelScan:
    notes: list[Note] = []
    name = chosen.name
    if chosen.kind == "pretrained":
        reading = validation.read_pretrained(chosen.model)
        notes += remarks.on_pretrained(name, reading)
    elif chosen.kind == "own":
        with_network = name == RECURRENT or (name == _AUTO and _has_torch(notes))
        # One BLAS thread keeps results the same on any number of cores.
        with threadpool_limits(1):
            reading = validation.read_fitted(with_network=with_network, with_cheap=name != RECURRENT)
        notes += remarks.on_fitted(reading, level)
    else:
        reading = validation.read_own(chosen.model, name, used.symbols.originals, is_fitted=chosen.kind == "windows")
    if name == RECURRENT or chosen.kind in ("ready", "windows"):
        notes += remarks.on_forced(name, reading)
    remedies = remarks.to_reach_further(chosen.kind == "own" and used.symbols.characters_per_symbol is not None)
    curve = as_curve(name, sizes, reading, used.pairs, remedies, is_pretrained=chosen.kind == "pretrained")
    if has_kind(used.notes, "drift"):
        law = Law(name="inconclusive", evidence="The series is not stationary, so its curve has no law.")
        curve = replace(curve, reliable=np.zeros(len(sizes), bool), law=law)
    return _ModelScan(used, reading, replace(curve, notes=(*curve.notes, *notes)))


def _has_torch(notes: list[Note]) -> bool:
    try:
        find_device("cpu")
    except MissingExtraError:
        cause = "PyTorch is not installed, so the recurrent network was left out. It finds long, faint memories."
        notes.append(warning("no-torch", cause, "Run `pip install torch`, and scan again."))
        return False
    return True


def _assemble(scans: list[_ModelScan], sizes: Ints, excerpts: Excerpts, settings: dict[str, Any]) -> ScalingCurve:
    (main, *overlays), used = name_apart([each.curve for each in scans]), scans[0].used
    assert main.low is not None
    # No half shares less than a shorter one does.
    assured = np.maximum.accumulate(np.maximum(main.low, 0)) * (main.law.name != "none")
    details = {"state_bits": assured / math.log(2)}
    if used.symbols.characters_per_symbol is not None:
        details["characters"] = sizes * used.symbols.characters_per_symbol
    bond = BondBound(
        network="mps", dimension=least_dimension(assured[-1]), size=int(sizes[-1]), n_bonds=1, nats=float(assured[-1])
    )
    return ScalingCurve(
        sizes=sizes,
        volumes=sizes // 2,
        boundaries=np.ones_like(sizes),
        nats=main.nats,
        stderr=main.stderr,
        low=main.low,
        high=main.high,
        reliable=main.reliable,
        exact_nats=None,
        details=details,
        law=main.law,
        bonds=(bond,),
        bond_caveat=_BOND_CAVEAT,
        models=scans[0].reading.models,
        notes=(*main.notes, *excerpts.notes, *used.notes, *remarks.on_data(excerpts), *_on_others(scans, overlays)),
        estimator=main.estimator,
        cuts="halves",
        shape=(int(sizes[-1]),),
        n_samples=len(used.blocks.corpus) // int(sizes[-1]),
        settings=settings,
        preview=None,
        overlays=tuple(overlays),
        two_point=used.pairs,
        sequence=_summarise(scans[0], sizes, excerpts.n_documents),
    )


def _on_others(scans: list[_ModelScan], overlays: list[Overlay]) -> Iterator[Note]:
    first = scans[0].used.symbols.characters_per_symbol
    for scan, overlay in zip(scans[1:], overlays, strict=True):
        place, own = f"The {overlay.estimator} curve", scan.used.symbols.characters_per_symbol
        yield from (prefixed(place, note) for note in overlay.notes if note.severity != "remark")
        if own != first:
            yield remark("other-tokens", f"{place} counts its own tokens, of {own:.2f} characters against {first:.2f}.")


def _summarise(scan: _ModelScan, sizes: Ints, n_documents: int) -> SequenceSummary:
    reading, symbols, corpus = scan.reading, scan.used.symbols, scan.used.blocks.corpus
    entropies = reading.entropies[0] + (symbols.marginal_entropy() if reading.is_on_scores else 0.0)
    # The later half of the longest window.
    shares = np.diff(np.maximum(reading.edges, sizes[-1] // 2)) / (sizes[-1] // 2)
    return SequenceSummary(
        unit=symbols.unit,
        n_symbols=len(corpus),
        n_documents=n_documents,
        n_labels=int(np.count_nonzero(np.bincount(corpus.flattened()[0]))) if corpus.n_labels else None,
        reach=None if scan.curve.reliable[-1] else int(sizes[np.flatnonzero(np.r_[True, scan.curve.reliable])[-1]]),
        entropy_rate_nats=float(entropies @ shares),
        entropy_rate_stderr=float((reading.entropies[1:] @ shares).std()),
        contexts=reading.edges[:-1],
        entropies_nats=entropies,
        best_models=reading.believed,
    )
