"""The errors that a user can put right."""

import importlib
from numbers import Integral


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the remedy."""

    __module__ = "infocut"


class MissingExtraError(ImportError):
    """An optional library is not installed. The message says how to install it."""


def whole_number(value: object, name: str, minimum: int = 1) -> int:
    """Return `value` as an int, or raise an `InputError` about the argument `name`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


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
