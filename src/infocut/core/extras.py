"""Optional libraries."""

from infocut.core.errors import MissingExtraError


def require_torch() -> None:
    try:
        import torch  # noqa: F401
    except ImportError as error:
        raise MissingExtraError(
            "Neural estimators and losses need PyTorch. Install it with `pip install torch`, or install infocut "
            'with its neural extra: `pip install ".[neural]"` in a clone.'
        ) from error
