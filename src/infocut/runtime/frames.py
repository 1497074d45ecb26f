"""What every result's `to_frame` shares."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl


def as_frame(columns: Mapping[str, Any]) -> "pl.DataFrame":
    """Without the columns that are None."""
    import polars as pl

    kept = {name: list(v) if isinstance(v, tuple) else v for name, v in columns.items() if v is not None}
    return pl.DataFrame(kept, nan_to_null=True)
