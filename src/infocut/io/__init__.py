"""Reading data sets from files."""

from infocut.core.samples import Samples
from infocut.io._dataset import read_samples

__all__ = ["Samples", "read_samples"]
