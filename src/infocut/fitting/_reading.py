"""From the one query to an MI, with the errors that a single fit shows.

I(A; B | C) is the mean of ln p(A | B, C) - ln p(A | C), and also that of ln p(B | A, C) - ln p(B | C). Exact marginals
make the two equal. Two orders leave a gap between them, which is shared between A and B.
"""

import math
from dataclasses import dataclass

import numpy as np

from infocut.data import Array, Bools, Floats, head
from infocut.fitting._query import ByMarginals, ByOrders
from infocut.fitting._question import Question
from infocut.fitting._split import Midpoint, Split
from infocut.numerics.gains import is_clear_gain
from infocut.runtime import CEILING_NOTE, LEAST_SAMPLES, Z_95, Estimate, Note, failure, remark, warning

# Tuned on the built-in fields, so that the bands hold their truth (benchmark chain-accuracy).
_OPTIMISM_WEIGHT, _LEAST_RELATIVE_ERROR, _GAP_WEIGHT, _SCATTER_WEIGHT = 0.15, 0.015, 0.5, 0.5
# The midpoint of the training and held-out readings is right for a model at its optimum. One that is stopped early
# gains more on the first than it loses on the second, so two standard errors must reach the held-out reading.
_EARLY_OPTIMISM_WEIGHT = 0.25
# The share of a fit's work that new orders take. With the reading, a question then costs under a third of the fit.
_NEW_ORDER_SHARE = 0.25
# For more than a few features, fewer samples than this get a warning.
_FEW_FEATURES, _SCARCE_SAMPLES, _NOTABLE_NATS = 16, 7000, 0.2
# Dependence of about this many nats over the number of samples escapes a model, at any one feature.
UNSEEN_NATS = 10
# The values that all exchanges of sides may read, and the pairs of rows for one.
_EXCHANGED_VALUES, _LEAST_PAIRS, _MOST_PAIRS = 2**21, 32, 2048
_LEARNING_NOTE = remark(
    "model-bound", "These values hold only the dependence that the model learned. No error covers what it misses."
)
_OPTIMISM_NOTE = warning(
    "optimism",
    "The model fits its training samples much better than the held-out ones, and the value is the midpoint of the two.",
    "More samples would narrow the error.",
)
_NEGATIVE_NOTE = failure("negative", "The value is clearly negative, so the model has failed.", "Use more samples.")


@dataclass(frozen=True)
class Reading:
    """One model's answer to one member of a question."""

    # Its error and notes are those of this fit alone.
    estimate: Estimate
    # Of the asked features, on the rows on which models are compared.
    nll: float
    sampling_stderr: float
    # With the gap between the orders and the overfitting, too.
    noise_stderr: float
    # For what the model's coding loses.
    binning_stderr: float
    nll_stderr: float = 0.0
    # The excess NLL that the two orders betray. If their errors e are independent, each has a variance of 2 KL.
    misfit: float = 0.0
    # An upper limit of the lesser side's entropy, which no model's held-out NLL is under.
    entropy: float = math.inf


def notes_on_samples(n_samples: int, n_features: int, nats: float = math.inf) -> list[Note]:
    """Given the `nats` of an estimate whose limits do not allow for it: a failure if more could hide than was found."""
    if n_samples >= (_SCARCE_SAMPLES if n_features > _FEW_FEATURES else LEAST_SAMPLES):
        return []
    cause = "With so few samples the models may miss subtle dependence, and the true MI may be far above the band."
    make = failure if max(nats, _NOTABLE_NATS) < UNSEEN_NATS * n_features / (4 * n_samples) else warning
    return [make("few-samples", cause, f"{_SCARCE_SAMPLES:,} samples or more make that less likely.")]


def read(
    model: ByMarginals | ByOrders,
    question: Question,
    split: Split,
    scored: Split | None = None,
    share: float = _NEW_ORDER_SHARE,
) -> tuple[Reading, ...]:
    """On the split that the model was fitted to, or on `scored`. New orders take a `share` of that fit's work."""
    readings: dict[int, Reading] = {}
    for members in model.groups(question):
        ready = model.ready_for(question[members], split, share)
        readings.update(zip(members, _read_group(ready, question[members], scored or split), strict=True))
    return tuple(readings[index] for index in range(len(readings)))


def _read_group(model: ByMarginals | ByOrders, question: Question, split: Split) -> list[Reading]:
    can = model.abilities
    sums = _RowSums(model, question, split)
    masks = question.inner
    overfits = np.maximum((sums.feature_nll[:, 1] - sums.feature_nll[:, 0]).mean(axis=0), 0) * question.asked
    # Each feature takes a share of the gap by what its context changes.
    weights = (sums.changes + overfits + 1e-9) * question.asked
    shares = masks @ weights / weights.sum()
    midpoint = Midpoint.of(sums.inner - shares[:, None] * sums.gaps, sums.rows.is_held_out, sums.rows.groups)
    gap = float((sums.parts @ sums.gaps).mean())
    order_errors = _GAP_WEIGHT * abs(gap) * np.sqrt(shares * (1 - shares))
    scatter_errors = _SCATTER_WEIGHT * np.sqrt((masks - shares[:, None]) ** 2 @ overfits**2)
    # A continuous feature that the other side all but fixes is limited by its rounding alone.
    forward, backward = (sums.feature_nll.mean(axis=1) < can.least_nll).astype(int)
    is_at_ceiling = masks @ (backward - forward) > 0
    # A side with nothing that varies holds exactly no information.
    is_informative = (masks @ sums.varies) & (question.outer @ sums.varies)
    losses = sums.losses[sums.rows.is_compared]
    nll = float(losses.mean())
    nll_stderr = float(losses.std()) / math.sqrt(len(losses))
    gaps = sums.gaps[sums.rows.is_held_out]
    # The variance is taken from the mean deviation, so that a wild row does not decide it.
    misfit = math.pi / 2 * float(np.abs(gaps - np.median(gaps)).mean()) ** 2 / 4
    sides = Midpoint.of(sums.side_losses, np.ones(len(gaps), bool), sums.rows.groups[sums.rows.is_held_out])
    entropies = (sides.nats + Z_95 * sides.sampling_error).reshape(2, -1).min(axis=0).tolist()
    cause = f"The two orders disagree by {abs(gap):.2g} nats over all features, which is large beside the MI."
    gap_note = warning("gap", f"{cause} The error allows for that.", "More samples or epochs may narrow it.")

    errors = midpoint.sampling_error, order_errors, scatter_errors
    columns = np.array([midpoint.training, midpoint.held_out, *errors]) * is_informative
    if sums.changes.any() and not question.given.any():
        _check_doubtful(columns, model, question, split)
    readings = []
    for i, (training, held_out, sampling, order, scatter) in enumerate(columns.T.tolist()):
        nats = (training + held_out) / 2
        optimism = training - held_out
        binning = can.lost_share * abs(nats)
        overfit = optimism * (_EARLY_OPTIMISM_WEIGHT if can.stops_early else _OPTIMISM_WEIGHT)
        stderr = math.hypot(sampling, overfit, order, scatter, binning, _LEAST_RELATIVE_ERROR * nats)
        large = max(0.05 * abs(nats), 0.02)
        signs = {
            _OPTIMISM_NOTE: _OPTIMISM_WEIGHT * optimism > large,
            gap_note: order > large,
            _NEGATIVE_NOTE: nats < -4 * stderr - 1e-6,
            CEILING_NOTE: is_at_ceiling[i],
        }
        estimate = Estimate(
            nats=nats,
            stderr=stderr,
            n_samples=len(split.samples),
            estimator=model.method,
            details={
                "training_nats": training,
                "held_out_nats": held_out,
                "held_out_nll": nll,
                "gap_nats": gap,
            },
            _batch_errors=tuple(midpoint.batch_errors[i].tolist()) if len(masks) > 1 else (),
            _model=type(model.model).__name__,
            _held_out_nll=nll,
        )._noting(_LEARNING_NOTE, *can.notes, *(note for note, is_shown in signs.items() if is_shown))
        # The limits reach both the training and the held-out reading.
        noise = math.hypot(sampling, order, optimism / 2 / Z_95)
        readings.append(Reading(estimate, nll, sampling, noise, binning, nll_stderr, misfit, entropies[i]))
    return readings


def _check_doubtful(columns: Floats, model: ByMarginals | ByOrders, question: Question, split: Split) -> None:
    """Where the orders' errors could be all of a reading, exchange B between pairs of rows, and put it right.

    That lowers the mean of ln p(A, B) by about twice a weak MI. For independent sides it changes nothing, whatever the
    model's faults, whereas a network that expects neighbours to be alike would read far below 0.
    """
    training, held_out, sampling, order, _ = columns
    noise = np.hypot(sampling, np.hypot(order, (training - held_out) / 4))
    doubtful = np.flatnonzero((training + held_out < 8 * noise) & (noise > 2 * sampling))
    if not len(doubtful):
        return
    n_pairs = max(_EXCHANGED_VALUES // (2 * len(question.asked) * len(doubtful)), _LEAST_PAIRS)
    rows = head(split.held_out(), 2 * min(n_pairs, _MOST_PAIRS)).to_array()
    rows = rows[: len(rows) // 2 * 2]
    query = model.query(*question[doubtful[:1]].terms())
    own = query(rows).regions.sum(axis=0) / 2
    for member in doubtful:
        mixed = np.where(question.outer[member].reshape(rows.shape[1:]), np.roll(rows, len(rows) // 2, axis=0), rows)
        losses = (own - query(mixed).regions.sum(axis=0) / 2).reshape(2, -1).mean(axis=0)
        error = losses.std() / math.sqrt(len(losses))
        if len(losses) >= _LEAST_PAIRS and error < noise[member] and not is_clear_gain(losses, 3):
            columns[:, member] = losses.mean() / 2, losses.mean() / 2, error, 0, 0


class _RowSums:
    """One pass over the scored rows.

    Attributes
    ----------
    inner : shape (members, rows), ln p(A | B, C) - ln p(A | C)
    gaps : for each row, that less the same for B, which is alike for all members
    losses : for each row, -ln p(A, B | C), as the mean of both ways to factor it
    side_losses : shape (2 * members, held-out rows), -ln p(A | C) and then -ln p(B | C)
    parts : shape (training or held out, rows), the weights of a mean over each kind
    feature_nll : shape (order, training or held out, features)
    changes : for each feature, the mean size of what the order changes, or of its square where it is small
    varies : for each feature, whether it does
    """

    def __init__(self, model: ByMarginals | ByOrders, question: Question, split: Split) -> None:
        self.rows = split.scored(model.most_scored, with_training=not model.abilities.memorises)
        is_held_out: Bools = self.rows.is_held_out
        is_trained = is_held_out if is_held_out.all() else ~is_held_out
        n_members, n_features = question.inner.shape
        self.parts = np.array([rows / rows.sum() for rows in (is_trained, is_held_out)], np.float32)
        self.inner = np.empty((n_members, len(is_held_out)), np.float32)
        self.gaps, self.losses = np.empty((2, len(is_held_out)))
        self.feature_nll = np.zeros((2, 2, n_features))
        self.changes = np.zeros(n_features)
        self.varies = np.zeros(n_features, bool)
        side_losses = []
        query = model.query(*question.terms())
        first: Array | None = None
        start = 0
        for block in self.rows.blocks():
            span = slice(start, start := start + len(block))
            first = block[0].copy() if first is None else first
            self.varies |= (block != first).any(axis=0).ravel()
            logs = query(block)
            terms = logs.regions.reshape(4, n_members, -1)
            self.inner[:, span] = terms[0] - terms[1]
            self.gaps[span] = terms[0, 0] - terms[1, 0] - terms[2, 0] + terms[3, 0]
            self.losses[span] = -terms[:, 0].sum(axis=0) / 2
            side_losses.append(-terms[1::2, :, is_held_out[span]].reshape(2 * n_members, -1))
            if logs.features is not None:
                self.feature_nll -= self.parts[:, span] @ logs.features
                sizes = np.abs(logs.features[1] - logs.features[0])
                self.changes += np.einsum("ij,ij->j", sizes, sizes.clip(max=1)) / len(is_held_out)
        self.side_losses = np.hstack(side_losses)
