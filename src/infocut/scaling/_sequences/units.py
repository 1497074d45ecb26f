"""Text and arrays as the symbols that the models read."""

import math
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import digamma, ndtri

from infocut.data import FEW_LEVELS, Array, Corpus, dense_ranks
from infocut.models.sequences import PretrainedModel, looks_unordered
from infocut.runtime import InputError, Note, remark, warning

UNITS = ("characters", "bytes", "words", "tokens", "values")
# Whole numbers are a series if neighbours' ranks are this correlated, and near numbers have like neighbours.
_LEAST_CORRELATION, _MOST_JUDGED = 0.2, 2**18
_SERIES_NOTE = remark(
    "series",
    "These whole numbers change smoothly, so they were read as a series of values.",
    'If they are labels, pass unit="tokens".',
    "If they are labels, give --unit tokens.",
)


@dataclass(frozen=True)
class Symbols:
    """`corpus` holds labels from 0, or the normal scores of a series. `originals` is what each stands for."""

    corpus: Corpus
    originals: Array
    unit: str
    characters_per_symbol: float | None = None
    notes: list[Note] = field(default_factory=list)

    def marginal_entropy(self) -> float:
        """Of one value of a series, from the spacings of its quantiles. Tied values are spread to their neighbours."""
        step = round(len(self.originals) ** (1 / 3))
        edges, counts = np.unique(np.sort(self.originals)[::step].astype(np.float64), return_counts=True)
        shares = (counts[1:] + counts[:-1]) / (counts[1:] + counts[:-1]).sum()
        return float(shares @ np.log(np.diff(edges) / shares)) + math.log(step) - float(digamma(step))


def as_symbols(stretches: list[Any], unit: str | None, tokenizer: PretrainedModel | None, seed: int) -> Symbols:
    if tokenizer is not None and unit not in (None, "tokens"):
        raise InputError(f"{tokenizer.name} reads tokens, not {unit}. The result gives sizes in characters too.")
    if isinstance(stretches[0], str):
        return _of_text(stretches, unit or ("characters" if tokenizer is None else "tokens"), tokenizer)
    if unit in ("characters", "words"):
        raise InputError(f"Only text has {unit}. An array holds tokens or values.")
    if len({each.dtype.kind in "US" for each in stretches}) > 1:
        raise InputError("Some documents hold numbers, and others labels. Scan one kind at a time.")
    whole, notes = _between_gaps(Corpus.joining(stretches, 0))
    values, is_text = whole.symbols, whole.symbols.dtype.kind in "US"
    if tokenizer is not None:
        if is_text or (values % 1).any() or values.min() < 0 or values.max() >= tokenizer.n_labels:
            raise InputError(f"{tokenizer.name} takes text, or token numbers from 0 to {tokenizer.n_labels - 1:,}.")
        corpus = Corpus(values.astype(np.int32), whole.starts, whole.ends, tokenizer.n_labels)
        return Symbols(corpus, values, "tokens", notes=notes)
    if unit == "values" and is_text:
        raise InputError("A series of values needs numbers, and these are labels.")
    if unit is None:
        unit = "values" if not is_text and _is_series(values[:_MOST_JUDGED]) else "tokens"
        notes += [_SERIES_NOTE] if unit == "values" and not (values % 1).any() else []
    symbols, n_labels = (_normal_scores(values, seed), 0) if unit == "values" else _numbered(values)
    return Symbols(Corpus(symbols, whole.starts, whole.ends, n_labels), values, unit, notes=notes)


def _of_text(texts: list[str], unit: str, tokenizer: PretrainedModel | None) -> Symbols:
    words = None
    if tokenizer is not None:
        parts = tokenizer.tokenize(texts)
    elif unit == "characters":
        parts = [np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4") for text in texts]
    elif unit == "bytes":
        parts = [np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8) for text in texts]
    elif unit == "words":
        parts, words = _split_words(texts)
    elif unit == "tokens":
        raise InputError("Text becomes tokens through a language model. Name one as the model, or count in words.")
    else:
        raise InputError("Text has no values. Count in characters, bytes or words, or give an array of numbers.")
    whole = Corpus.joining(parts, 0)
    if not len(whole):
        raise InputError(f"The text holds no {unit}.")
    if tokenizer is not None and whole.symbols.max() >= tokenizer.n_labels:
        raise InputError(f"The tokenizer of {tokenizer.name} makes tokens that its model does not know.")
    symbols, n_labels = _numbered(whole.symbols) if tokenizer is None else (whole.symbols, tokenizer.n_labels)
    originals = whole.symbols if words is None else words[whole.symbols]
    corpus = Corpus(symbols, whole.starts, whole.ends, n_labels)
    return Symbols(corpus, originals, unit, sum(map(len, texts)) / len(whole))


def _split_words(texts: list[str]) -> tuple[list[Array], Array]:
    """Each mark of punctuation or symbol is a word, except an apostrophe within one. White space only parts them."""
    marks = re.escape("".join(c for c in set().union(".", *texts) if unicodedata.category(c)[0] in "PS"))
    word, numbers = re.compile(rf"[^\s{marks}]+(?:['\u2019][^\s{marks}]+)*|\S"), dict[str, int]()
    parts = [
        np.fromiter((numbers.setdefault(match.group(), len(numbers)) for match in word.finditer(text)), np.int32)
        for text in texts
    ]
    return parts, np.array(list(numbers), dtype=object)


def _between_gaps(whole: Corpus) -> tuple[Corpus, list[Note]]:
    """A missing value ends a stretch, as the end of a document does."""
    if whole.symbols.dtype.kind == "b":
        return Corpus(whole.symbols.astype(np.uint8), whole.starts, whole.ends, 0), []
    if whole.symbols.dtype.kind != "f" or not (is_gap := ~np.isfinite(whole.symbols)).any():
        return whole, []
    if is_gap.all():
        raise InputError("Every value is missing or not finite.")
    n_before = np.r_[0, np.cumsum(~is_gap)]
    edges = np.unique(np.r_[n_before[whole.starts], n_before[:-1][is_gap], n_before[-1]])
    cause = f"{is_gap.sum():,} values are missing or not finite. No window crosses them."
    return Corpus(whole.symbols[~is_gap], edges[:-1], edges[1:], 0), [warning("gaps", cause)]


def _is_series(values: Array) -> bool:
    levels, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(levels) <= min(FEW_LEVELS, len(values) / 2):
        return False
    if (levels % 1).any():
        return True
    ranks = (np.cumsum(counts) - counts / 2)[codes]
    is_smooth = len(values) > 2 and abs(np.corrcoef(ranks[1:], ranks[:-1])[0, 1]) > _LEAST_CORRELATION
    return bool(is_smooth and not looks_unordered(np.array([values[:-1], values[1:]]), levels))


def _numbered(values: Array) -> tuple[Array, int]:
    codes = dense_ranks(values).astype(np.int32)
    return codes, int(codes.max()) + 1


def _normal_scores(values: Array, seed: int) -> Array:
    """MI is the same on any scale that keeps the order, and ties that are broken at random add nothing to it."""
    shuffle, scores = np.random.default_rng(seed).permutation(len(values)), np.empty(len(values), np.float32)
    scores[shuffle[np.argsort(values[shuffle], kind="stable")]] = ndtri((np.arange(len(values)) + 0.5) / len(values))
    return scores
