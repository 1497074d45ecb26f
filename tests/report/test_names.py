import base64
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import infocut
from infocut.report import as_csv, csv_text, write_report
from infocut.report.figures import rendered

FIXTURES = Path(__file__).parents[1] / "fixtures"
NAME, SHOWN = "a\x1b[2J\x00\x9b", r"a\x1b[2J\x00\x9b"


def renamed(kind):
    result = infocut.load(FIXTURES / f"format1-{kind}.json")
    count = len(result.names) or result.best.tree.n_sites
    return replace(result, names=tuple(f"{NAME}{j}" for j in range(count)))


@pytest.mark.parametrize("kind", ["ranking", "design"])
def test_a_page_and_its_pictures_show_control_characters_as_text(kind, tmp_path):
    write_report(renamed(kind), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert SHOWN in page
    assert not set(page) & set("\x1b\x00\x9b")
    for picture in re.findall(r"svg\+xml;base64,([^\"]*)", page):
        ElementTree.fromstring(base64.b64decode(picture))


@pytest.mark.parametrize("kind", ["selection", "matrix"])
def test_so_does_a_plot(kind):
    picture = rendered(renamed(kind).plot().figure, "svg")
    ElementTree.fromstring(picture)
    assert SHOWN.encode() in picture


def test_so_does_csv_which_keeps_line_ends_and_unusual_spaces():
    assert SHOWN in as_csv(renamed("ranking"))
    assert csv_text([NAME], [["b\u00a0c\nd"]]) == f'{SHOWN}\r\n"b\u00a0c\nd"\r\n'
