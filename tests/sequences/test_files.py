import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from infocut import InputError
from infocut.data import take_excerpts
from infocut.io import holds_sequences, read_samples, read_sequence

WORDS = ["the", "café", "was,", "by", "then,", "quite", "empty.", '"Well,"', "said", "she;", "in", "1851", "whales"]
GENERATOR = np.random.default_rng(0)
PROSE = "\n".join(" ".join(GENERATOR.choice(WORDS, GENERATOR.integers(3, 14))) for _ in range(200)) + "\n"
QUICK = ["--model", "counts", "--effort", "quick", "--lengths", "2,4,8"]


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def read(path, **options):
    excerpts = take_excerpts(read_sequence(path, **options), 10**9, 0)
    return [each if isinstance(each, str) else each.tolist() for each in excerpts.stretches]


@pytest.mark.parametrize(
    "content",
    [
        PROSE.encode("utf-8-sig"),
        PROSE.encode("utf-16"),
        PROSE.encode("cp1252"),
        PROSE.replace("\n", "\r\n").encode(),
        PROSE.replace("é", "e\u0301").encode(),
        gzip.compress(PROSE.encode()),
    ],
    ids=range(6),
)
def test_text_is_the_same_however_it_was_saved(content):
    assert holds_sequences([written("book", content)])
    assert read("book") == [PROSE]


def test_a_large_text_is_streamed_as_utf8(monkeypatch):
    monkeypatch.setattr("infocut.io._text.MOST_DECODED_BYTES", 100)
    assert read(written("a.gz", gzip.compress((PROSE * 20).replace("\n", "\r\n").encode()))) == [PROSE * 20]
    with pytest.raises(InputError, match="not UTF-8"):
        read(written("b.txt", PROSE.encode("cp1252")))


def test_documents_from_lines_folders_and_json():
    assert read(written("a.txt", "one two\n\nthree\r\n" + "x" * 70_000), lines=True) == [
        "one two",
        "three",
        "x" * 70_000,
    ]
    for name, content in {"b.txt": PROSE, "a.md": "Title", "empty.txt": "", ".hidden.txt": "no", "c.pdf": "%"}.items():
        written(f"books/{name}", content)
    assert holds_sequences(["books"])
    assert read("books") == ["Title", PROSE]
    records = [{"id": "a", "body": "first\u2028", "ids": [1, 2]}, {"id": "b", "body": None, "ids": [3]}]
    written("a.jsonl", "\n\n".join(json.dumps(each, ensure_ascii=False) for each in records))
    assert (read("a.jsonl", field="body"), read("a.jsonl", field="ids")) == (["first\u2028"], [[1, 2], [3]])


def test_fasta_ignores_headers_and_case_and_breaks_at_unknown_letters():
    content = ">ACGT first\r\nacgtACGTac\r\nGGNNNnnTTRA\r\n\r\n>empty\r\n>rna\r\nACGU--ACGUACGU\r\n"
    assert holds_sequences([written("genome.gz", gzip.compress(content.encode()))])
    assert read("genome.gz") == ["ACGTACGTACGG", "TT", "A", "ACGTACGTACGT"]
    assert read(written("protein.faa", ">p\nMKNNLVEEQWXSPR*\n")) == ["MKNNLVEEQW", "SPR"]
    quoted = "> Call me what you will\n> said the whale\n\n" + PROSE
    assert read(written("quote.md", quoted)) == [quoted]


def test_series_from_arrays_and_columns():
    values = np.arange(70_000, dtype=">i4")
    np.save("long.npy", values)
    np.save("rows.npy", np.asfortranarray(values[:6].reshape(2, 3)))
    assert (read("long.npy"), read("rows.npy")) == ([values.tolist()], [[0, 1, 2], [3, 4, 5]])
    assert (holds_sequences(["long.npy"]), holds_sequences(["rows.npy"])) == (True, False)
    assert read(written("one.txt", "0.5\n-1.5\n2\n" * 3)) == [[0.5, -1.5, 2] * 3]
    written("log.csv", "load;event\n0,5;open\n1,5;shut\n2,5;\n3,5;open\n")
    assert read("log.csv", field="load") == [[0.5, 1.5, 2.5, 3.5]]
    assert read("log.csv", field="event") == [["open", "shut"], ["open"]]


def rows(cell, separator, width=4):
    return "".join(separator.join(cell(i, j) for j in range(width)) + "\n" for i in range(60))


def word(i, j):
    return ["north", "south", "east", "west", "up"][(i * j + i) % 5]


TABLES = {
    "cut short": rows(lambda i, j: f"{i * j / 7:.2f}", ",")[:-9],
    "ragged": rows(lambda i, j: str(i * j), " ") + "1 2\n" + rows(lambda i, j: str(i), " "),
    "open quote": 'a,b,c,"d\n' + rows(lambda i, j: str(i * j), ","),
    "words": rows(word, ",") + "north\n",
    "words and spaces": rows(word, ", "),
    "words and tabs": rows(word, "\t"),
    "words in columns": rows(word, "  "),
    "one column of words": rows(word, "", 1),
    "reviews": "".join(f'{i},"{line} {line} {line}",good\n' for i, line in enumerate(PROSE.splitlines())),
    "under a long preamble": PROSE + rows(lambda i, j: str(i * j), ",") + "1,2\n3,4,5,6\n",
    "one line": ",".join(word(i, 1) for i in range(500)),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_that_cannot_be_scanned_is_never_taken_for_prose(run, name):
    status, out, err = run("scan", written("data.txt", TABLES[name]))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "--sequence" in err


@pytest.mark.parametrize(
    "text", [PROSE.replace("\n", " "), "吾輩は猫である。名前はまだ無い。どこで生れたか。\n" * 50, "ACGT" * 99]
)
def test_other_shapes_of_running_text(text):
    assert holds_sequences([written("a.txt", text)])


def test_a_table_under_a_title_still_scans_as_one(run):
    table = "".join(" ".join(map(str, row)) + "\n" for row in np.random.default_rng(0).normal(size=(100, 9)))
    curve = json.loads(run("scan", written("a.txt", "Some readings\n" + table), "--json")[1])
    assert (curve["cuts"], curve["n_samples"]) == ("prefixes", 100)


def test_prose_on_the_command_line_with_its_report(run):
    status, out, _ = run(
        "scan", written("<b>.txt", PROSE), *QUICK, "--unit", "words", "-o", "a.json", "--report", "a.html"
    )
    page = Path("a.html").read_text(encoding="utf-8")
    assert status == 0
    for words in ("To model 8 words (about", "bits of state", "entropy rate", "Two neighbouring words"):
        assert words in out
        assert words in page
    assert "<b>" not in page
    assert run("report", "a.json")[1] in out
    forced = json.loads(run("scan", written("b.txt", TABLES["words"]), "--sequence", *QUICK, "--json")[1])
    assert "not-prose" in [note["kind"] for note in forced["note_details"]]


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (PROSE, "--sizes 1:4", "--lengths"),
        (PROSE, "--control", "--window"),
        (PROSE, "--window 8 --unit words", "Leave out --window"),
        (PROSE, "--field text", "no field"),
        ('{"a": "x", "b": "y"}', "", "--field"),
        ('{"a": "x"}', "--field b", "Its fields are 'a'"),
        ('{"a": "x"}\n{"a": "y', "", "line 2, is not JSON"),
        ('# exported\n{"a": "x"}\n{"a": "y"}', "", "line 1, is not JSON"),
        ('{"a": 3}', "--field a", "must hold a text"),
        (">a\nACGTACGTACGTACGTACGT\nAC?T\n", "", "no letter"),
        (gzip.compress(PROSE.encode())[:-99], "--sequence", "truncated"),
        (b"ab\0cd\0\0" * 9 + b"\x81", "--sequence", "not text"),
    ],
    ids=range(12),
)
def test_wrong_input_is_one_line(run, content, flags, cause):
    status, out, err = run("scan", written("data", content), *flags.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_not_taken_for_prose(run, indent):
    status, _, err = run("scan", written("a.jsonl", json.dumps([{"text": PROSE}] * 5, indent=indent)), *QUICK)
    assert (status, "one whole object" in err) == (2, True)


def test_a_gap_in_the_first_json_line():
    assert read(written("a.jsonl", '{"id": "a", "text": null}\n{"id": "b", "text": "hello"}\n')) == ["hello"]
    assert read(written("b.jsonl", '{"id": 1, "body": null}\n{}\n{"id": 2, "body": "hello"}\n')) == ["hello"]


def test_a_named_encoding_is_for_any_text(run):
    text = "吾輩は猫である。名前はまだ無い。どこで生れたか。\n" * 50
    assert holds_sequences([written("a.txt", text.encode("shift_jis"))], "shift_jis")
    assert read("a.txt", encoding="shift_jis") == [text]
    assert set(read_samples("a.txt", window=5, encoding="shift_jis")._alphabet) == set(text)
    for flag in ("--sequence", "--window=4", "--header-row=1"):
        assert "is not ASCII text" in run("scan", "a.txt", "--encoding", "ascii", flag)[2]
