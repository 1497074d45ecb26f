import gzip
import re
import runpy
import shlex
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from PIL import Image

from infocut import fields
from infocut.study import protocols

ROOT = Path(__file__).parents[1]
PAGES = {
    str(page.relative_to(ROOT)): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
PROGRAMS = {name: re.findall(r"```python\n(.*?)```", text, re.DOTALL) for name, text in PAGES.items()}
COMMANDS = {
    name: re.findall(r"^infocut (.*)", "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)), re.MULTILINE)
    for name, text in PAGES.items()
}


LONG_PAGES = ("scan.md", "large-runs.md", "lattices.md", "tensor-networks.md", "deep-learning.md")


def pages_with(examples):
    marks = {name: [pytest.mark.long] if name.endswith(LONG_PAGES) else [] for name in PAGES if examples[name]}
    return [pytest.param(name, marks=own) for name, own in marks.items()]


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stand_ins(monkeypatch):
    """Small files under the names that the manual uses. A file named mnist is read in place of the download."""
    images = np.clip(128 + 30 * fields.neighbor((6, 6), -0.25).sample(600), 0, 255).astype(np.uint8)
    np.savez("images.npz", images=images)
    many = np.clip(128 + 30 * fields.neighbor((4, 4), -0.25).sample(10_000), 0, 255).astype(np.uint8)
    for name, held in {
        "mnist": many,
        "train-images-idx3-ubyte.gz": images,
        "t10k-images-idx3-ubyte.gz": images,
    }.items():
        Path(name).write_bytes(gzip.compress(struct.pack(">4I", 0x803, *held.shape) + held.tobytes()))
    for temperature in (2.2, 3.0):
        np.save(f"T{temperature}.npy", fields.ising((4, 4), 1 / temperature, periodic=True).sample(300))
    Path("photos").mkdir()
    for index, image in enumerate(images[:250]):
        Image.fromarray(np.tile(image, (5, 5))).save(f"photos/{index}.png")
    pd.DataFrame(images[:, :4, :4].reshape(-1, 16)).add_prefix("p").assign(label=1).to_csv("digits.csv", index=False)
    houses = pd.DataFrame(images[:, 0], columns=["price", "area", "rooms", "age", "floor", "garden"])
    houses = houses.assign(region=np.where(images[:, 1, 0] > 128, "north", "south"), notes="none given")
    houses = houses.assign(street=np.arange(len(houses)) // 10, weight=0.5 + np.arange(len(houses)) % 3)
    houses.to_csv("houses.csv", index=False)
    houses.to_excel("houses.xlsx", index=False)
    days = pd.date_range("2020", periods=len(houses))
    pd.DataFrame({"day": days, "rain": houses["area"], "river": houses["price"]}).to_csv("weather.csv", index=False)
    Path("book.txt").write_text("".join(np.array(list("ab"))[fields.markov_tree(9000).sample(1)[0]]))
    Path("genome.fna.gz").write_bytes(
        gzip.compress(b">one\n" + bytes(np.array(list(b"ACGT"), np.uint8)[images.ravel() % 4]))
    )
    for preset in protocols.PRESETS:
        monkeypatch.setitem(protocols.PRESETS, preset, [protocols.Job("uniform-weak", "gaussian", n_samples=2000)])
    monkeypatch.setattr("infocut.cli._reproduce.read_samples", lambda *_, **__: fields.preset("tree").stream(9))


@pytest.mark.parametrize("page", pages_with(PROGRAMS))
@pytest.mark.usefixtures("uncompiled_quimb", "stand_ins")
def test_python_examples_run_and_print(page, capsys):
    names = {}
    for code in PROGRAMS[page]:
        exec(code, names)
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", pages_with(COMMANDS))
@pytest.mark.usefixtures("brief_training")
def test_commands_run(page, run, stand_ins):
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        for command in COMMANDS[page]:
            arguments = shlex.split(re.sub(r"tcp://\S+", cluster.scheduler_address, command), comments=True)
            status, _, err = run(*arguments)
            assert status == 0, f"{command}: {err}"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_api_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "build_api.py"))["reference"]()
    assert reference + "\n" == PAGES["docs/api.md"], "Run make api."
