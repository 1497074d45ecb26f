"""Lattices, bit strings, counts and `numpy.savetxt` tables."""

import gzip
import io
import json
from collections import Counter

import numpy as np
import polars as pl
import pytest

from infocut import InputError
from infocut.io import TABLE_FORMATS, format_of, holds_sequences, read_groups, read_samples, read_table

BITS = np.random.default_rng(0).integers(2, size=(30, 3, 4))
SPINS, ROWS = 2 * BITS - 1, BITS.reshape(30, 12)
STRINGS = ["".join(map(str, row)) for row in ROWS]


def saved(rows, **options):
    text = io.StringIO()
    np.savetxt(text, rows, **options)
    return text.getvalue()


def blocks(lattices, between="\n", **options):
    return between.join(saved(lattice, **options) for lattice in lattices)


@pytest.fixture
def write(tmp_path):
    def written(content):
        (tmp_path / "run.dat").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "run.dat"

    return written


CHARACTERS = blocks(BITS, fmt="%d", delimiter="")
TEXTS = {
    "blanks": (blocks(SPINS, fmt="%3d"), SPINS),
    "commas and CRLF": (blocks(SPINS, "\n\n", fmt="%d", delimiter=", ").replace("\n", "\r\n"), SPINS),
    "comments": (blocks(SPINS, header="sweep 100"), SPINS),
    "title": ("Ising model\n" + blocks(SPINS), SPINS),
    "decimal commas": (blocks(SPINS / 2, fmt="%.1f", delimiter=";").replace(".", ","), SPINS / 2),
    "Fortran lattices": (blocks(SPINS / 2, fmt="%12.4E").replace("E", "D"), SPINS / 2),
    "characters": (CHARACTERS, BITS),
    "signs": (CHARACTERS.translate(str.maketrans("01", "-+")), SPINS),
    "bit strings": ("\n".join(STRINGS), ROWS),
    "bit strings, gzipped under a heading": (gzip.compress("\n".join(["shot", *STRINGS]).encode()), ROWS),
    "Fortran table": (saved(ROWS / 4, fmt="%12.4E").replace("E", "D"), ROWS / 4),
    "long comment": (saved(ROWS, header="word " * 20), ROWS),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_gives_the_same_samples(name, write):
    content, expected = TEXTS[name]
    np.testing.assert_array_equal(read_samples(write(content)).to_array(), expected)
    assert not holds_sequences([write(content)])


@pytest.mark.parametrize("delimiter", " ,\t")
@pytest.mark.parametrize("above", ["", "Ising\n"])
def test_names_after_a_hash(delimiter, above, write):
    heat = np.tile([2.4, 2.2], 15)
    header = above + delimiter.join(["T", *(f"s{j}" for j in range(12))])
    path = write(saved(np.column_stack([heat, ROWS]), delimiter=delimiter, header=header))
    np.testing.assert_array_equal(read_samples(path, table_options={"drop": ["T"]}).to_array(), ROWS)
    groups = read_groups(path, "T", shape=(3, 4))
    assert list(groups) == [2.2, 2.4]
    np.testing.assert_array_equal(groups[2.2].to_array(), BITS[1::2])


@pytest.mark.parametrize(
    "content",
    [
        saved(ROWS, newline="\n\n"),
        saved(ROWS[:7]) + "\n" + saved(ROWS[7:]),
        "a b c d\n" + blocks(BITS),
        blocks(ROWS.reshape(2, 90, 2)),
    ],
    ids=range(4),
)
def test_tables_with_blank_lines_stay_tables(content, write):
    assert format_of(write(content)) in TABLE_FORMATS
    np.testing.assert_array_equal(read_samples(write(content)).to_array().ravel(), BITS.ravel())


def test_options_overrule_the_blocks(write):
    path = write(blocks(BITS))
    assert "--header-row 0" in read_samples(path).notes[0].command_line_remedy
    assert read_samples(path, table_options={"header_row": 0}).shape == (4,)
    assert len(read_samples(path, shape=(2, 2))) == read_table(path).frame.height == 90
    assert read_samples(write("\n".join(STRINGS)), window=5).shape == (5,)


def test_text_that_only_resembles_these_is_read_as_before(write):
    assert read_table(write("# of dice,roll\n1,3d6\n2,1D4\n")).frame.rows(named=True)[0] == {
        "# of dice": 1,
        "roll": "3d6",
    }
    assert holds_sequences([write('{"text": "ab", "counts": {"01": 2}}\n' * 3)])
    verse = "the sea was calm\nand all the ships went out\nto find a whale\n\n"
    assert holds_sequences([write("1851 1852\n\n" + verse * 30)])


TALLY = dict(Counter([*STRINGS, *STRINGS[:5] * 3]))
HEX = {hex(int(bits, 2)): count for bits, count in TALLY.items()}
COUNTS = {
    "registers": {f"{bits[:4]} {bits[4:]}": count for bits, count in reversed(TALLY.items())},
    "nested": {"backend": "aer", "counts": TALLY},
    "Qiskit's result": {"results": [{"data": {"counts": HEX}, "header": {"memory_slots": 12, "n_qubits": 27}}]},
    "Braket": {"measurements": ROWS.tolist(), "measurementCounts": TALLY, "measurementProbabilities": {"0" * 12: 1.0}},
}


@pytest.mark.parametrize("name", COUNTS)
@pytest.mark.parametrize("indent", [None, 2])
def test_counts_become_shots_in_a_seeded_order(name, indent, write):
    plain = read_samples(write(json.dumps(TALLY))).to_array()
    assert Counter("".join(map(str, row)) for row in plain) == TALLY
    samples = read_samples(path := write(json.dumps(COUNTS[name], indent=indent)))
    np.testing.assert_array_equal(samples.to_array(), plain)
    assert "Site 0 is the leftmost" in samples.notes[0]
    assert (read_samples(path, rng=1).to_array() != plain).any()
    assert not holds_sequences([path])


def test_a_key_chooses_counts_and_a_shape_states_their_width(write):
    assert len(read_samples(write(json.dumps([{"01": 3}, TALLY])), key="1")) == 45
    assert read_samples(write(json.dumps(HEX)), shape=(3, 4)).shape == (3, 4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (blocks(BITS) + "\n1 1 1 1\n", r"block of 1 row\(s\) from line 121"),
        (blocks(BITS, fmt="%d")[:-3], r"3 value\(s\) in line 119"),
        (blocks(BITS, fmt="%d")[:-2] + "**", r"'\*\*' in line 119"),
        ("\n".join([*STRINGS, "101"]), "line 31.*leading zeros"),
        ("\n".join([*STRINGS, "2" * 12]), "'2' in line 31"),
        (json.dumps(TALLY)[:-9], "not one whole JSON"),
        ("// exported\n" + json.dumps(TALLY, indent=1), "not one whole JSON.*line 1"),
        (json.dumps(HEX), "--shape"),
        ('{"01": 0.5, "10": 0.5}', "whole numbers"),
        ('{"01": -2}', "whole numbers"),
        ('{"01": null}', "whole numbers"),
        ('{"01": 2, "101": 1}', "2 and 3 bits"),
        ('{"counts": {"0xff": 2}, "memory_slots": 4}', "more than its stated 4"),
        ('{"01": 1000000000000}', "limit"),
        ('{"counts": {"0x1": 9}, "memory_slots": 1000000000000}', "limit"),
    ],
    ids=range(15),
)
def test_damage_names_its_cause(content, cause, write):
    with pytest.raises(InputError, match=cause):
        read_samples(write(content))


@pytest.mark.parametrize("content", [blocks(SPINS), "\n".join(STRINGS), json.dumps(TALLY)], ids=range(3))
def test_the_command_line_scans_them_as_samples(content, write, run):
    curve = json.loads(run("scan", write(content), "--estimator", "gaussian", "--cuts", "prefixes", "--json")[1])
    assert curve["n_samples"] in (30, 45)


def test_labels_in_tables_keep_their_type_and_spelling(write, tmp_path):
    path = write("L,phase,a,b\n16,Ordered,1,2\n8,critical,3,4\n16,Ordered,5,6\n")
    assert repr(list(read_groups(path, "l", table_options={"drop": ["phase"]}))) == "[8, 16]"
    groups = read_groups(path, "phase", table_options={"drop": ["L"]})
    assert [(label, each.to_array().tolist()) for label, each in groups.items()] == [
        ("Ordered", [[1, 2], [5, 6]]),
        ("critical", [[3, 4]]),
    ]
    pl.DataFrame({"T": np.float32([2.4, 2.2]), "a": [1, 2], "b": [3, 4]}).write_parquet(tmp_path / "run.parquet")
    assert list(read_groups(tmp_path / "run.parquet", "T")) == [2.2, 2.4]
    with pytest.raises(InputError, match="no label in data row 2"):
        read_groups(write("T,a,b\n1,2,3\n,4,5\n"), "T")
