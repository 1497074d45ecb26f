"""The HTML report."""

from infocut.report._page import write_report

__all__ = ["write_report"]
