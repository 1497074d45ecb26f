"""Lattice samples and measurement shots, against transfer matrices and exact diagonalisation."""

import tempfile
from pathlib import Path

import numpy as np

import infocut
from benchmarks.common import PICTURES, curve_error, header, row
from infocut import cuts, fields
from infocut.cli import main

CRITICAL = np.log(1 + np.sqrt(2)) / 2
TEMPERATURES = (1.6, 1.9, 2.1, 2.25, 2.4, 2.55, 2.7, 3.0, 3.5)


def half_cuts(effort="quick"):
    header("Lattice", "β", "Exact", "Mean of five", "Error", "In band")
    for side, periodic in ((4, True), (8, False)):
        for beta in (0.3, CRITICAL, 0.6):
            _half_cut(side, periodic, beta, effort)


def _half_cut(side, periodic, beta, effort):
    field = fields.ising((side, side), beta, periodic=periodic)
    settings = {"sizes": [side // 2], "periodic": periodic, "effort": effort}
    curves = [infocut.scan(field.stream(20_000, rng=seed), "rows", **settings) for seed in range(5)]
    truth, mean = curves[0].exact_nats[0], np.mean([each.nats[0] for each in curves])
    held = sum(each.low[0] <= truth <= each.high[0] for each in curves)
    name = f"{side}x{side}, {'torus' if periodic else 'open'}"
    row(name, f"{beta:.3g}", f"{truth:.4f}", f"{mean:.4f}", f"{mean / truth - 1:+.1%}", f"{held} of 5")


def metropolis(n_runs, n_sweeps, side=8, seed=0):
    """Shape (runs, sweeps, side, side), with open edges, at the critical point. A sweep tries side² random sites."""
    generator, runs = np.random.default_rng(seed), np.arange(n_runs)
    spins = np.pad(fields.ising((side, side)).sample(n_runs, rng=seed), [(0, 0), (1, 1), (1, 1)])
    saved = np.empty((n_runs, n_sweeps, side, side), np.int8)
    for sweep in range(n_sweeps):
        for i, j, chance in zip(
            *generator.integers(1, side + 1, (2, side**2, n_runs)), generator.random((side**2, n_runs)), strict=True
        ):
            around = spins[runs, i - 1, j] + spins[runs, i + 1, j] + spins[runs, i, j - 1] + spins[runs, i, j + 1]
            spins[runs, i, j] *= np.where(chance < np.exp(-2 * CRITICAL * spins[runs, i, j] * around), -1, 1).astype(
                np.int8
            )
        saved[:, sweep] = spins[:, 1:-1, 1:-1]
    return saved


def chains(effort="quick", n_sweeps=20_000):
    """The true effective number is the magnetisation's variance over that of its mean, among 200 stretches."""
    runs, truth = metropolis(100, n_sweeps), fields.ising((8, 8)).curve(cuts.rows((8, 8), [4]))[0]
    means = runs.mean(axis=(2, 3))
    n_effective = 2 * np.mean(means**2) / np.mean(means.reshape(200, -1).mean(axis=1) ** 2)
    curves = [infocut.scan(each, "rows", sizes=[4], effort=effort) for each in runs[:20]]
    nats, reported = np.array([(each.nats[0], each.autocorrelation.n_effective) for each in curves]).T
    header("Exact", "Mean", "Spread", "Mean std. error", "In band", "Effective samples", "Reported")
    row(
        *(f"{each:.3f}" for each in (truth, nats.mean(), nats.std(ddof=1), np.mean([c.stderr[0] for c in curves]))),
        f"{sum(each.low[0] <= truth <= each.high[0] for each in curves)} of 20",
        f"{n_effective:.0f}",
        f"{reported.min():.0f} to {reported.max():.0f}",
    )


def sweep(effort="quick", n_samples=5000):
    """Also redraws docs/sweep.png."""
    spins = [fields.ising((16, 16), 1 / t, periodic=True).sample(n_samples, rng=i) for i, t in enumerate(TEMPERATURES)]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "sweep.npz"), spins=spins, temperature=TEMPERATURES)
        flags = f"--by temperature --periodic --symmetries translation,reflection,rotation,flip --effort {effort}"
        main(["compare", str(path), *flags.split(), "--figure", str(PICTURES / "sweep.png")])


def shots(effort="quick"):
    header("Field", "Basis", "Exact half cut", "Scanned", "Worst cut", "Logarithm", "Evidence", "Law")
    for seed, (strength, basis) in enumerate([(1, "z"), (1, "x"), (1.5, "z"), (1.5, "x"), (0.5, "z")]):
        curve = infocut.scan(fields.transverse_ising(16, strength, basis).stream(50_000, rng=seed), effort=effort)
        term, halves = curve.fit["logarithm"], (f"{each[7]:.4f}" for each in (curve.exact_nats, curve.nats))
        worst = np.abs(curve.nats / curve.exact_nats - 1).max()
        row(
            strength,
            basis.upper(),
            *halves,
            f"{worst:.1%}",
            f"{term.value:.3f} ± {term.stderr:.3f}",
            f"{term.evidence:.1f}",
            curve.law.name,
        )


def few_shots(n_seeds=20):
    curves = [infocut.scan(fields.ising((12, 12)).stream(500, rng=seed), "rows") for seed in range(n_seeds)]
    truth = curves[0].exact_nats
    held = np.array([(each.low <= truth) & (truth <= each.high) for each in curves])
    header("Exact half cut", "Mean", "Reliable", "Half cut in the limits", "All cuts in the limits")
    counts = sum(each.reliable.all() for each in curves), held[:, 5].sum(), held.all(axis=1).sum()
    row(f"{truth[5]:.2f}", f"{np.mean([each.nats[5] for each in curves]):.2f}", *(f"{n} of {n_seeds}" for n in counts))


def translations(effort="quick", seeds=range(5)):
    field = fields.ising((8, 8), periodic=True)
    header("Samples", "Symmetries", "Curve error", "Mean std. error", "In band")
    for n, names in ((1000, ()), (4000, ()), (1000, "translation")):
        settings = {"periodic": True, "symmetries": names, "effort": effort}
        curves = [infocut.scan(field.stream(n, rng=seed), "rows", **settings) for seed in seeds]
        error = np.mean([curve_error(each.nats, each.exact_nats) for each in curves])
        held = np.mean([(each.low <= each.exact_nats) & (each.exact_nats <= each.high) for each in curves])
        row(
            f"{n:,}", names or "none", f"{error:.1%}", f"{np.mean([each.stderr for each in curves]):.3f}", f"{held:.0%}"
        )
