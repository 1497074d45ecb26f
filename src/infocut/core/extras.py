"""Optional libraries."""

import importlib

from infocut.core.errors import MissingExtraError


def require_extra(module: str, extra: str, need: str) -> None:
    try:
        importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{need}. Install it with `pip install {module}`, or install infocut with its {extra} extra: "
            f'`pip install ".[{extra}]"` in a clone.'
        ) from error


def require_torch() -> None:
    require_extra("torch", "neural", "Neural estimators and losses need PyTorch")
