"""Scans of grids with land and with gaps, beside the exact curve of the whole field over the sea."""

import numpy as np
from scipy.spatial.distance import cdist

import infocut
from benchmarks.common import curve_error, header, row, timed
from infocut import cuts, fields


def smooth_field(shape, n_samples, rng, length=3.0):
    sites = np.argwhere(np.ones(shape))
    covariance = np.exp(-cdist(sites, sites) / length)
    draws = rng.normal(size=(n_samples, len(sites))) @ np.linalg.cholesky(covariance).T
    return 15 + draws.reshape(-1, *shape), covariance


def exact_over(is_sea, covariance, family):
    def entropy(mask):
        return np.linalg.slogdet(covariance[np.ix_(mask.ravel(), mask.ravel())])[1] / 2

    return np.array([entropy(is_sea & cut.mask) + entropy(is_sea & ~cut.mask) - entropy(is_sea) for cut in family])


def maps():
    header("Field", "Samples", "Gaps", "Curve error", "Worst cut", "Cuts in the limits", "Seconds")
    rng = np.random.default_rng(5)

    def scan(name, data, gaps, how, truth_of, **options):
        curve, seconds = timed(infocut.scan, np.where(gaps, np.nan, data), **options)
        truth = truth_of(curve.sizes)
        held = np.mean((curve.low <= truth) & (truth <= curve.high))
        errors = f"{curve_error(curve.nats, truth):.1%}", f"{np.abs(curve.nats / truth - 1).max():.1%}"
        row(name, f"{len(data):,}", how, *errors, f"{held:.0%}", f"{seconds:.0f}")

    for side, n_samples, length, share, patch in (
        (12, 5000, 3, 0.02, 1),
        (24, 10_000, 1, 0.02, 1),
        (16, 10_000, 8, 0.1, 1),
        (16, 10_000, 3, 0.1, 4),
    ):
        data, covariance = smooth_field((side, side), n_samples, rng, length)
        is_sea = np.hypot(*np.indices((side, side))) > side / 2
        gaps = (rng.random((n_samples, side // patch, side // patch)) < share).repeat(patch, 1).repeat(patch, 2)
        scan(
            f"Gaussian, {side}x{side} with land",
            data,
            gaps | ~is_sea,
            f"{share:.0%}" + f", in patches of {patch}x{patch}" * (patch > 1),
            lambda sizes, own=(is_sea, covariance): exact_over(*own, cuts.squares(own[0].shape, sizes)),
        )
    for name, field in (
        ("Critical Ising, 10x10", fields.ising((10, 10))),
        ("`monotone`, 10x10", fields.preset("monotone", (10, 10))),
    ):
        data, truth = field.sample(10_000, rng=5), field.curve(cuts.rows(field.shape))
        scan(
            f"{name}, `quick`",
            data,
            rng.random(data.shape) < 0.05,
            "5%",
            lambda _, own=truth: own,
            cuts="rows",
            effort="quick",
        )
