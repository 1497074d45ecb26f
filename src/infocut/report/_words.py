"""A scan in plain words and tables, for the page and the terminal alike."""

import math

from infocut.data import spell_shape
from infocut.scaling import BondBound, ScalingCurve, Shells, TermFit, TwoPoint, least_dimension, spell_sizes

_HEADLINES = {
    "boundary": "Mutual information follows a boundary law",
    "volume": "Mutual information follows a volume law",
    "logarithmic": "Mutual information grows logarithmically",
    "none": "No mutual information was found across these cuts",
    "inconclusive": "The scaling law is inconclusive",
}
_MEANINGS = {
    "boundary": "What a region shares with the rest depends on the length of its edge, not on how much it holds. "
    "Dependence is local, which suits a tensor network shaped like the grid: an MPS for a sequence, a PEPS for "
    "an image.",
    "volume": "What a region shares with the rest grows with everything that it holds. Dependence is not local "
    "on this grid, so a network that follows the grid needs bonds that grow exponentially with the region. "
    "Look for an arrangement that puts related features side by side.",
    "logarithmic": "What a region shares with the rest keeps growing, but only with the logarithm of its size, as "
    "when all sites share a few global factors or a chain is critical. Bonds must grow as a power of the size; "
    "trees and MERA suit this.",
    "none": "As far as this estimator can see, the two sides of every cut are independent, and bonds of "
    "dimension 1 would do.",
    "inconclusive": "These measurements do not single out one law.",
}
_NETWORKS = {"mps": "MPS (raster order)", "tree": "Balanced tree", "peps": "PEPS"}
_DETAIL_TITLES = {"spread_nats": "Spread", "direct_nats": "Eq. 29", "dv_nats": "Eq. 30", "gaussian_nats": "Gaussian"}

TextTable = tuple[list[str], list[list[str]]]


def headline(curve: ScalingCurve) -> str:
    return _HEADLINES[curve.law.name]


def meaning(curve: ScalingCurve) -> str:
    return _MEANINGS[curve.law.name]


def subject(curve: ScalingCurve) -> str:
    kind = "cubes" if curve.cuts == "squares" and len(curve.shape) == 3 else curve.cuts
    if effort := curve.settings.get("effort"):
        method = (
            f"the best of {len(curve.models)} models at {effort} effort"
            if len(curve.models) > 1
            else f"{effort} effort"
        )
    else:
        method = f"the {curve.estimator} estimator"
    source = f"{curve.settings['source']}: {curve.n_samples:,} samples of {spell_shape(curve.shape)}"
    source += ", periodic" if curve.settings.get("periodic") else ""
    return f"{source}, cut by {kind}, with {method}"


def exponent(curve: ScalingCurve) -> str | None:
    law = curve.law
    if law.exponent is None:
        return None
    return f"Over those sizes, MI grows as size to the power {law.exponent:.2f} ± {law.exponent_stderr:.2f}."


def comparisons(curve: ScalingCurve) -> list[str]:
    """A sentence for each other curve, and one for two sites of a sequence."""
    lines = [
        f"The {each.estimator} estimator peaks at {each.nats.max():.3g} nats, and its law is {each.law.name}."
        for each in curve.overlays
    ]
    if curve.control is not None:
        lines.append(f"The shuffled control, which must read 0, stays within {abs(curve.control.nats).max():.2g} nats.")
    if (pairs := curve.two_point) is not None and len(pairs.fitted_nats):
        lines.append(spell_decay(pairs, "sites"))
    return lines


def spell_decay(pairs: TwoPoint, unit: str) -> str:
    how = (
        f"falls e-fold every {pairs.decay_length:.3g} {unit}"
        if pairs.decay_length
        else f"goes as distance to the power {pairs.exponent:z.2f}"
    )
    return f"Up to distance {pairs.distances[len(pairs.fitted_nats) - 1]}, the MI of two {unit} {how}."


def bond_advice(curve: ScalingCurve) -> str:
    sentences = [curve.bond_caveat]
    if not curve.reliable.all():
        sentences.append("The estimator failed at some cuts, so the real needs may be very different.")
    if curve.cuts == "squares" and len(curve.shape) > 1 and all(bound.cut == "scanned" for bound in curve.bonds):
        sentences.append(
            "An MPS has many bonds around a centred patch but only one across a prefix. The auto estimator also "
            "measures the cuts that single bonds make."
        )
    return " ".join(sentences)


def cut_table(curve: ScalingCurve) -> TextTable:
    errors = {"Low": curve.low, "High": curve.high} if curve.settings.get("effort") else {"Std. error": curve.stderr}
    values = {"MI (nats)": curve.nats, **errors, "Exact": curve.exact_nats}
    values |= {title: curve.details.get(name) for name, title in _DETAIL_TITLES.items()}
    values |= {name.capitalize(): nats for name, nats in curve._other_curves().items()}
    decimals = 4 if abs(curve.nats).max() < 10 else 3
    columns = {
        "Size": [str(size) for size in curve.sizes],
        "Volume": [str(volume) for volume in curve.volumes],
        "Boundary": [str(boundary) for boundary in curve.boundaries],
    }
    columns |= {title: [f"{x:.{decimals}f}" for x in xs] for title, xs in values.items() if xs is not None}
    if not curve.reliable.all():
        columns["Reliable"] = ["yes" if is_reliable else "no" for is_reliable in curve.reliable]
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def bond_table(curve: ScalingCurve) -> TextTable:
    def row(bound: BondBound) -> list[str]:
        cut = f"scanned size {bound.size}" if bound.cut == "scanned" else f"{bound.cut} of {bound.size:,} sites"
        count = "" if bound.n_parameters is None else _large(bound.n_parameters)
        return [_NETWORKS[bound.network], _dimension(bound), count, cut, f"{bound.nats:.3g}", str(bound.n_bonds)]

    titles = ["Network", "Least bond dimension", "Parameters", "Hardest cut", "Nats to carry", "Bonds cut"]
    return titles, [row(bound) for bound in curve.bonds]


def formula(fit: TermFit) -> str:
    parts = {"boundary": "a boundary", "logarithm": f"b ln({fit.length})", "constant": "c"}
    text = (
        f"Sizes {spell_sizes(fit.sizes.tolist())} are fitted by I = {' + '.join(parts[name] for name in fit.terms())}."
    )
    if len(fit.terms()) < len(parts):
        text += " The boundary is the same at every cut, so its term and the constant are one."
    if fit.period:
        text += f" A ripple of period {fit.period:.2g} is fitted beside them."
    return text if fit.has_logarithm else f"{text} The logarithm is not clear, so the rest are fitted without it."


def term_table(fit: TermFit) -> TextTable:
    return ["Term", "Nats", "Std. error", "Evidence", "Clear of 0"], [
        [name, f"{term.value:z.4g}", f"{term.stderr:.2g}", f"{term.evidence:.1f}", "yes" if term.is_clear else "no"]
        for name, term in fit.terms().items()
    ]


def model_table(curve: ScalingCurve) -> TextTable:
    bit_a_value = math.log(2) * curve.settings.get("values", math.prod(curve.shape))
    rows = [
        [
            m.name,
            f"{m.held_out_nll:.2f}",
            f"{m.held_out_nll / bit_a_value:.4f}",
            "" if math.isnan(m.nats.max()) else f"{m.nats.max():.3f}",
            f"{m.effort:.2g}",
        ]
        for m in curve.models
    ]
    return ["Model", "Held-out NLL", "Bits a value", "Peak MI", "Work"], rows


def shell_subject(shells: Shells) -> str:
    grid = spell_shape(shells.region.shape)
    return f"{shells.settings['source']}: {shells.n_samples:,} samples of {grid}, round {shells.region.sum():,} sites"


def reach(shells: Shells) -> str:
    return f"This is what the middle cut, of {shells.region.sum():,} sites, shares past a known shell. {shells.verdict}"


def shell_table(shells: Shells) -> TextTable:
    rows = []
    for width, nats, low, high, share, least, most, is_reliable in shells.to_frame().iter_rows():
        carried = f"{share:.0%} ({least:.0%} to {most:.0%})" if width and share is not None else ""
        rows.append(
            [str(width), *(f"{each:z.4f}" for each in (nats, low, high)), carried, "yes" if is_reliable else "no"]
        )
    return ["Width", "Left (nats)", "Low", "High", "Share carried", "Reliable"], rows


def _large(count: int) -> str:
    return f"{count:,}" if count < 10**9 else f"over 10^{len(str(count)) - 1}"


def _dimension(bound: BondBound) -> str:
    return spell_dimension(bound.nats / bound.n_bonds) if math.isfinite(bound.nats) else f"{bound.dimension:,}"


def spell_dimension(nats_a_bond: float) -> str:
    dimension = least_dimension(nats_a_bond)
    return f"{dimension:,}" if dimension < 10**6 else f"over 10^{math.floor(nats_a_bond / math.log(10))}"
