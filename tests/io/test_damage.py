"""Whatever is done to a file, a reader gives data or an `InputError`.

Each damaged input comes from its file's name and its number alone. FUZZ_SECONDS=600 goes on for ten minutes.
"""

import gzip
import io
import itertools
import json
import os
import random
import re
import struct
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat

import infocut
from infocut import InputError
from infocut.data import take_excerpts
from infocut.io import read_samples, read_sequence, read_table

FIXTURES = Path(__file__).parents[1] / "fixtures"
IMAGES = np.random.default_rng(0).integers(256, size=(4, 3, 3), dtype=np.uint8)
FRAME = pd.DataFrame({"a": [1.5, 2, None, 4], "b": ["x", "y, z", "x", "é"], "c": pd.date_range("2020", periods=4)})
WORDS = [
    *("", " ", "\n", "\r", "\t", "\0", ",", ";", "|", '"', "'", "#", "# a", "\ufeff", "\u2028", "é", "^.*$", "*"),
    *(
        "0",
        "1",
        "-1",
        "01",
        "+-",
        "0x1f",
        "0b1",
        "1.234",
        "1,5",
        "1 000",
        "1..2",
        "1e999",
        "1.0D+00",
        "$3",
        "(4)",
        "5-",
    ),
    *(
        "9" * 30,
        "9" * 5000,
        "\u0663",
        "\u0663.\u0663",
        "\u00b2",
        "\u22121",
        "nan",
        "inf",
        "NA",
        "None",
        "none",
        "Total",
    ),
    *("2020-01-31", "01/02/03", "31.12.9999", "0000-00-00", "2003-04", "1 May 1900 25:61", "2020-01-01T00:00:00+25:00"),
    *("Source: us", "m/s", "Unnamed: 0", "column 2", "{", "}", "[", "null"),
]
VALUES = [None, True, -1, 0, 1, 3, 10**4, 10**9, 10**30, 0.5, -1e308, "", "nan", "inf", "x", "peps", [], [[]], [0], {}]


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def edit_bytes(content, draw):
    start, gained = draw.randint(0, len(content)), draw.randbytes(draw.randint(0, 4))
    n_lost = draw.choice([len(gained)] * 4 + [0, 1, 4, len(content)])
    return content[:start] + gained + content[start + n_lost :]


def edit_text(content, draw):
    """Replace a cell or a separator, or move, repeat or drop some lines."""
    text = content.decode("utf-8", "surrogateescape")
    if draw.random() < 0.7:
        parts = re.split(r'([,;\s:"])', text)
        place, word = draw.randrange(len(parts)), draw.choice(WORDS)
        parts = [word if part == parts[place] else part for part in parts] if draw.random() < 0.2 else parts
        parts[place] = word
    else:
        parts = text.splitlines(keepends=True) or [""]
        place = draw.randrange(len(parts))
        parts[place : place + draw.choice([0, 1, 2, 99])] = draw.choices(parts, k=draw.randint(0, 3))
    return "".join(parts).encode("utf-8", "surrogateescape")


def edit_json(content, draw):
    """Replace, drop or repeat one value, at any depth."""
    try:
        root = [json.loads(content)]
    except ValueError:
        return content
    holder, key = root, 0
    while isinstance(holder[key], dict | list) and holder[key] and (holder is root or draw.random() < 0.8):
        holder = holder[key]
        key = draw.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    if (chance := draw.random()) < 0.2 and holder is not root:
        del holder[key]
    elif chance < 0.3 and isinstance(holder, list):
        holder.append(holder[key])
    else:
        holder[key] = draw.choice(VALUES)
    return json.dumps(root[0]).encode()


def edit_model(content, draw):
    """Within a sound archive, since its checksums would stop all else."""
    try:
        arrays = dict(np.load(io.BytesIO(content)))
    except Exception:
        return content
    if draw.random() < 0.9:
        arrays["header"] = np.frombuffer(edit_json(arrays["header"].tobytes(), draw), np.uint8)
    else:
        weights = arrays["weights"]
        arrays["weights"] = draw.choice([weights[1:], weights[None], 0 * weights, -1.0 * weights, weights > 0])
    return written(lambda stream: np.savez(stream, **arrays))


def samples(path):
    return read_samples(path).to_array()


def documents(path):
    return take_excerpts(read_sequence(path), 10**6, 0)


def saved(path):
    return repr(infocut.load(path))


def image(kind):
    return written(lambda stream: Image.fromarray(IMAGES[0]).save(stream, kind))


IDX = struct.pack(">4I", 0x803, *IMAGES.shape) + IMAGES.tobytes()
MATLAB = {"x": IMAGES / 2, "run": {"name": "ising", "phases": np.array(["hot", "cold"], object)}}
REPORT = "Sales, by town\n\ntown;sum;share\n;(EUR);%\nUlm;1.234,5;3%\nBad Ems;-;4%\nUlm;7,25;5%\nTotal;1.241,75;\n"
BINARY, TEXT, JSON = [edit_bytes], [edit_bytes, *[edit_text] * 5], [edit_bytes, edit_text, *[edit_json] * 8]
# Each file's sound content, its reader, and the edits that are drawn from.
FILES = {
    "a.idx": (IDX, samples, BINARY),
    "a.idx.gz": (gzip.compress(IDX, mtime=0), samples, BINARY),
    "a.npy": (written(lambda stream: np.save(stream, np.asfortranarray(IMAGES))), samples, TEXT),
    "a.npz": (written(lambda stream: np.savez(stream, images=IMAGES)), samples, BINARY),
    "a.mat": (
        b"MATLAB 5.0 MAT-file".ljust(116) + written(lambda stream: savemat(stream, MATLAB))[116:],
        samples,
        BINARY,
    ),
    **{f"a.{kind}": (image(kind), samples, BINARY) for kind in ("png", "bmp", "gif", "ppm")},
    "windows.txt": ("Größe und Maß. ".encode() * 9, lambda path: read_samples(path, window=5).to_array(), TEXT),
    "lattices.txt": (b"# sweep\n1 -1 1.5\n1 1 -1\n\n" * 4, samples, TEXT),
    "signs.txt": (b"+-+\n--+\n\n" * 4, samples, TEXT),
    "bits.txt": (b"shot\n0110\n1011\n0001\n", samples, TEXT),
    "savetxt.txt": (b"# x y z\n1.5 2 3e2\n4 5.5 6\n7 8 9\n", samples, TEXT),
    "counts.json": (b'{"counts": {"01 1": 3, "10 0": 2}}', samples, TEXT + JSON),
    "hex.json": (b'[{"counts": {"0x3": 3, "0x0": 2}, "header": {"memory_slots": 4}}]', samples, TEXT + JSON),
    "a.fasta": (b">a b\nACGTACGTACGTNNACGT\n>c\nGGGGCCCCAAAA\n", documents, TEXT),
    "a.jsonl": (b'{"text": "ab", "id": 1}\n{"text": "cd", "id": 2}\n', documents, TEXT),
    "frame.csv": (written(FRAME.to_csv), read_table, TEXT),
    "report.csv": (REPORT.encode(), read_table, TEXT),
    "bare.csv": (b"5.1,red,3\n4.9,blue,1\n6,red,2\n", read_table, TEXT),
    "a.csv.gz": (gzip.compress(b"a,b\n1,x\n2,y\n", mtime=0), read_table, BINARY),
    "a.xlsx": (written(lambda stream: FRAME[["a", "b"]].to_excel(stream, engine="xlsxwriter")), read_table, BINARY),
    "density.npz": ((FIXTURES / "format1-densities" / "mixture.npz").read_bytes(), infocut.load, BINARY),
    **{path.name: (path.read_bytes(), saved, JSON) for path in sorted(FIXTURES.glob("format1-*.json"))},
    **{
        path.name: (path.read_bytes(), saved, BINARY + 9 * [edit_model])
        for path in sorted(FIXTURES.glob("format1-*.npz"))
    },
}


def read_damaged(name, number, folder):
    (content, read, edits), draw = FILES[name], random.Random(f"{name} {number}")
    for _ in range(draw.randint(1, 3)):
        content = draw.choice(edits)(content, draw)
    (folder / name).write_bytes(content)
    try:
        read(folder / name)
    except InputError:
        pass
    except BaseException as error:
        error.add_note(f"The input is number {number} of {name}, in {folder}.")
        raise


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_data_or_an_input_error(name, tmp_path):
    content, read, _ = FILES[name]
    (tmp_path / name).write_bytes(content)
    assert read(tmp_path / name) is not None
    for number in range(15):
        read_damaged(name, number, tmp_path)


@pytest.mark.skipif("FUZZ_SECONDS" not in os.environ, reason="FUZZ_SECONDS is not set")
def test_damage_for_as_long_as_asked(tmp_path):
    end, slowest = time.monotonic() + float(os.environ["FUZZ_SECONDS"]), (0.0, "", 0)
    for number in itertools.count():
        for name in FILES:
            start = time.monotonic()
            read_damaged(name, number, tmp_path)
            slowest = max(slowest, (time.monotonic() - start, name, number))
        if time.monotonic() > end:
            break
    print(f"{(number + 1) * len(FILES):,} inputs. The slowest (seconds, file, number): {slowest}")
    assert slowest[0] < 30


@pytest.mark.parametrize("name", [name for name in FILES if name.startswith("format1") and name.endswith(".npz")])
def test_a_model_whose_weights_are_all_zero_is_refused(name, tmp_path):
    with np.load(FIXTURES / name) as arrays:
        np.savez(tmp_path / name, header=arrays["header"], weights=0 * arrays["weights"])
    with pytest.raises(InputError, match=r"damaged.*zero"):
        infocut.load(tmp_path / name)
