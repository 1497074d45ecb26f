"""A comparison in plain words and tables, for the page and the terminal alike."""

import numpy as np

from infocut.report._words import TextTable
from infocut.scaling import TERMS, Comparison, ScalingCurve


def fitted_terms(comparison: Comparison) -> list[str]:
    return [name for name in TERMS if np.isfinite(comparison.coefficients(name)[0]).any()]


def headline(comparison: Comparison) -> str:
    peak, by = int(comparison.half_nats.argmax()), comparison.settings.get("by")
    where = f"at {by} = {comparison._short_labels[peak]}" if by else f"for {comparison._short_labels[peak]}"
    return f"Of {len(comparison.labels)} data sets, the halves share most {where}"


def formula(comparison: Comparison) -> str:
    if not fitted_terms(comparison):
        reasons = dict.fromkeys(map(_why_no_fit, comparison.curves))
        return f"No coefficients were fitted. {' '.join(reasons)}"
    kept = (
        "Most curves show the logarithm, so every fit keeps it."
        if comparison.keeps_logarithm
        else "Most curves show no logarithm, so the other terms are fitted without it, and it is given for comparison."
    )
    return f"Each curve is fitted by I = a boundary + b ln(length) + c, with standard errors. {kept}"


def _why_no_fit(curve: ScalingCurve) -> str:
    if not curve.reliable.any():
        return "No cut is reliable, and the notes say why."
    if curve.law.name == "volume":
        return "A volume law has none."
    if curve.law.size_range is None:
        return curve.law.evidence
    return "The estimator gives no errors." if curve.stderr is None else "Prefixes of a grid have no one length."


def _with_band(nats: float, low: float, high: float, is_reliable: bool) -> str:
    if not is_reliable:
        return f"{nats:z.3f} (not reliable)"
    return f"{nats:z.3f} ({low:z.3f} to {high:z.3f})" if np.isfinite(low) else f"{nats:z.3f}"


def table(comparison: Comparison) -> TextTable:
    frame = comparison.to_frame()
    halves = zip(comparison.half_nats, comparison.half_low, comparison.half_high, comparison.half_reliable, strict=True)
    columns = {
        "Label": list(comparison._short_labels),
        "Samples": [f"{n:,}" for n in frame["n_samples"]],
        "Independent": [f"{n:,.0f}" for n in frame["n_effective"]],
        "Law": frame["law"].to_list(),
        "Half cut (95%)": [_with_band(*each) for each in halves],
    }
    if any(curve.shells for curve in comparison.curves):
        columns["Reach"] = [curve.shells.reach if curve.shells else "" for curve in comparison.curves]
    if not any(curve.autocorrelation for curve in comparison.curves):
        del columns["Independent"]
    for name in fitted_terms(comparison):
        pairs = zip(*comparison.coefficients(name), strict=True)
        columns[name.capitalize()] = [
            f"{value:z.4f} ± {error:.4f}" if np.isfinite(value) else "" for value, error in pairs
        ]
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]
