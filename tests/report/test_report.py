import dataclasses
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

import infocut
from infocut import fields
from infocut.report import write_report

MARKUP = "<script>document.title='run'</script><img src=x> $\\frac$ {{7*7}}"


def page_of(curve, folder):
    write_report(curve, folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


def test_leads_with_the_conclusion_and_needs_nothing_else(curve, tmp_path):
    page = page_of(curve, tmp_path)
    assert re.search(r"<body>\s*<article>\s*<h1>Mutual information follows a boundary law", page)
    assert [source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:"] * 3
    assert "Gaussian(bias_correction=True, copula=False)" in page


def test_users_text_stays_text(curve, tmp_path):
    settings = {**curve.settings, "source": MARKUP, "command": MARKUP}
    page = page_of(dataclasses.replace(curve, settings=settings, notes=(MARKUP,), estimator=MARKUP), tmp_path)
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 6


@pytest.mark.parametrize(
    "data",
    [
        fields.neighbor(20, -0.4).sample(500),
        fields.neighbor((4, 5, 6), -0.1).sample(500),
        np.zeros((50, 3, 3)),
        fields.neighbor(2, -0.4).sample(50),
    ],
)
def test_any_grid_is_drawn(data, tmp_path):
    # A sequence has the two-point MI as well.
    assert page_of(infocut.scan(data), tmp_path).count("<img") == 3 + (data.shape[1:] == (20,))


def test_chromium_shows_the_text_and_the_pictures(curve, tmp_path):
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if browser is None:
        pytest.skip("there is no Chromium on PATH")
    write_report(dataclasses.replace(curve, notes=(MARKUP,)), tmp_path / "report.html")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-sync",
        "--disable-component-update",
        "--dump-dom",
        "--window-size=1000,2800",
    ]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [browser, *flags, f"--screenshot={tmp_path / 'page.png'}", (tmp_path / "report.html").as_uri()]
    document = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert "<h1>Mutual information follows a boundary law</h1>" in document
    assert "<title>infocut: neighbor field" in document
    pixels = np.asarray(Image.open(tmp_path / "page.png").convert("RGB"))
    # This orange outlines the cuts, and appears nowhere but in their picture.
    assert (pixels == (0xF5, 0x82, 0x1F)).all(axis=-1).sum() > 300
