"""Reading data sets from files."""

from infocut.core.samples import Samples
from infocut.io._dataset import read_samples
from infocut.io._table import read_table

__all__ = ["Samples", "read_samples", "read_table"]
