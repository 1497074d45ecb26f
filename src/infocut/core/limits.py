"""Sizes past which input is refused before anything is allocated."""

from infocut.core.errors import InputError

# A float64 matrix of this side is 2 GB, and a Gaussian fit holds up to five.
MAX_FEATURES = 128 * 128
# 8 GB in float32.
MAX_VALUES_IN_MEMORY = 2**31


def require_few_features(n_features: int, name: str) -> None:
    if n_features > MAX_FEATURES:
        raise InputError(
            f"{name} has {n_features:,} values a sample, and the limit is {MAX_FEATURES:,} (128x128). "
            "Crop the samples or scale them down."
        )
