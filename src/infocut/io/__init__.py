"""Reading data sets from files."""

from infocut.data import Documents, Samples
from infocut.io._dataset import read_samples
from infocut.io._formats import TABLE_FORMATS
from infocut.io._groups import read_groups
from infocut.io._paths import input_path
from infocut.io._results import load
from infocut.io._sequences.reader import read_sequence
from infocut.io._sequences.telling import files_read, format_of, holds_sequences, holds_text
from infocut.io._shots import read_shots
from infocut.io._table import read_table
from infocut.io._tables.table import Table, unnamed

__all__ = ["Documents", "Samples", "read_samples", "read_sequence", "read_table"]
