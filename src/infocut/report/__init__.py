"""Results for people to read: the HTML report, and the same words on a terminal."""

from typing import TYPE_CHECKING

from infocut.report._csv import as_csv, csv_text
from infocut.report._measures import with_counts
from infocut.report._terminal import print_result
from infocut.runtime.lazy import on_first_use

if TYPE_CHECKING:
    from infocut.report._page import Reportable, figure_format, write_figure, write_report
    from infocut.report._study import METHODS

__all__ = ["write_figure", "write_report"]
# These import every job, which printing one estimate does not need.
__getattr__ = on_first_use(
    __name__, {"_page": ["Reportable", "figure_format", "write_figure", "write_report"], "_study": ["METHODS"]}
)
