import csv
import datetime
import gzip
import io
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from infocut import InputError
from infocut.io import read_samples, read_table

RNG = np.random.default_rng(0)
CLEAN = pl.DataFrame(
    {
        "unit price": [None, *(RNG.normal(size=39) * 3000).round(2)],
        "città": ["zürich, süd", None, *RNG.choice(["orléans", "são paulo"], 38)],
        "day": [datetime.datetime(2021, 1, 1) + datetime.timedelta(int(n)) for n in RNG.integers(700, size=40)],
        "count": RNG.integers(50, size=40).astype(float),
    }
)


def as_text(*, number="{}".format, day="%Y-%m-%d", gap="", label=str, above="", below="", **dialect):
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **dialect})
    writer.writerow(CLEAN.columns)
    for price, city, date, count in CLEAN.iter_rows():
        writer.writerow(
            [gap if price is None else number(price), gap if city is None else label(city), f"{date:{day}}", int(count)]
        )
    return above + text.getvalue() + below


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(".,", ",."))


VARIANTS = {
    "clean": as_text(),
    **{f"separator {mark!r}": as_text(delimiter=mark) for mark in "\t;|"},
    "spaces between": as_text(delimiter=" ", gap="NA"),
    **{f"line end {end!r}": as_text().replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,,\n", ",\n")},
    **{f"gap {gap}": as_text(gap=gap) for gap in ("NA", "n/a", "NaN", "NULL", "None", "?", "-", "#N/A", " ")},
    **{
        f"date {day}": as_text(day=day)
        for day in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d %H:%M", "%Y-%m-%dT%H:%M:%SZ")
    },
    **{f"encoding {name}": as_text().encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "gzipped": gzip.compress(as_text(delimiter="\t").encode()),
    "all quoted": as_text(quoting=csv.QUOTE_ALL),
    "decimal commas": as_text(delimiter=";", number=lambda v: str(v).replace(".", ",")),
    "decimal commas and grouping": as_text(number=european),
    "money": as_text(number=lambda v: f"${v:,.2f}" if v > 0 else f"(${-v:,.2f})"),
    "minus signs": as_text(number=lambda v: str(v).replace("-", "\N{MINUS SIGN}")),
    "trailing minus": as_text(number=lambda v: f"{abs(v)}{'-' * (v < 0)}"),
    "decomposed accents": unicodedata.normalize("NFD", as_text()),
    "spaces": as_text(label=" {} ".format, number="  {} ".format).replace("unit price", " unit  price "),
    "upper case": as_text(label=lambda city: city.upper() if RNG.random() < 0.5 else city),
    "title": as_text(above="Sales report, spring\n\n"),
    "padded title": as_text(above="Sales;;;\n;;;\n", delimiter=";"),
    "Excel's separator line": as_text(above="sep=;\n", delimiter=";"),
    "totals and remark": as_text(below="Total,,,900\n\nSource: the shop\n"),
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        (tmp_path / "t.dat").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t.dat", **options)

    return write_and_read


@pytest.mark.parametrize("name", VARIANTS)
def test_text_as_people_save_it(read, name):
    table = read(VARIANTS[name])
    assert table.frame["città"].n_unique() == CLEAN["città"].n_unique()
    assert_frame_equal(table.frame.with_columns(pl.col("città").str.to_lowercase()), CLEAN)
    assert list(table.kinds.values()) == ["number", "category", "date", "number"]


def test_parquet(read):
    content = io.BytesIO()
    CLEAN.write_parquet(content)
    assert_frame_equal(read(content.getvalue()).frame, CLEAN)
    with pytest.raises(InputError, match="truncated"):
        read(content.getvalue()[:-20])


def test_a_workbook_with_a_cover_sheet_a_title_a_margin_and_tiny_numbers(read):
    content, tiny = io.BytesIO(), CLEAN.with_columns(pl.col("unit price") * 1e-14)
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Cover").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        sheet.write(0, 0, "Sales report")
        for number, cells in enumerate([tiny.columns, *tiny.iter_rows()], start=2):
            sheet.write_row(number, 1, cells)
    table = read(content.getvalue())
    assert_frame_equal(table.frame, tiny)
    assert table.frame["unit price"][1] == pytest.approx(tiny["unit price"][1], rel=1e-12, abs=0)
    assert "sheet 'Data'" in table.notes[0]
    with pytest.raises(InputError, match="It has 'Cover', 'Data'"):
        read(content.getvalue(), sheet="Dato")


MANY = "".join(f"{i},{i % 3}\n" for i in range(30))


@pytest.mark.parametrize(
    ("content", "message", "remedy", "expected"),
    [
        (
            "a,b\n01/02/2024,1\n03/04/2024,2\n",
            "row 2.*day or the month",
            {"date_order": "day-first"},
            datetime.datetime(2024, 2, 1),
        ),
        ("a;b\n1.234;1\n7;2\n", "may be 1.234 or 1234", {"decimal": ","}, 1234),
        ("a,b\nunknown,1\n" + MANY, "column 'a', row 2: 'unknown' is not a number", {"missing": ["Unknown"]}, None),
        ("a\nUlm\nBad Ems\nSan Jose\nLa Paz\nRio de Janeiro\n", "--separator", {"separator": ","}, "Ulm"),
        ("a,b\n12 kg,1\n" + MANY, "'12 kg' is not a number", {"types": {"A": "category"}}, "12 kg"),
    ],
)
def test_what_is_ambiguous_is_refused_and_a_flag_settles_it(read, content, message, remedy, expected):
    with pytest.raises(InputError, match=message):
        read(content)
    assert read(content, **remedy).frame["a"][0] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ('{"a": 1, "b": 2}\n' * 3, "holds JSON"),
        ("<html><table>\n<tr><td>1,2</td></tr>\n", "HTML"),
        (b"ARROW1\0\0", "Feather"),
        (b"a,b\n1,x\n2,y\0\n", "NUL character in line 3"),
        (b"\xfd7zXZ\0", "Unpack it"),
        (gzip.compress(b"PAR1", mtime=0), "Unpack it"),
        ("a,b\n" + MANY + "1,2,3\n" + MANY, r"3 field\(s\) in line 32"),
        ("a,b\n" + MANY + "1", r"1 field\(s\) in line 32"),
        ("a,b\n" + MANY + '"1,2\n' + MANY, "line 32 on"),
        (gzip.compress(MANY.encode(), mtime=0)[:-9], "truncated"),
    ],
)
def test_damage_names_its_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_headers(read):
    assert read("5.1,3.5,setosa\n4.9,3.0,other\n").frame.shape == (2, 3)
    assert read("0,1,2\n4.9,3.0,7\n5.1,3.5,8\n").frame.columns == ["0", "1", "2"]
    assert read('"a","b"\n"1",5,7\n"2",6,8\n').frame.to_dict(as_series=False) == {"a": [5, 6], "b": [7, 8]}
    assert read("a,a,^.*$\n1,2,3\n4,5,6\n").frame.columns == ["a", "a (2)", "^.*$"]
    assert read("a,b\n1,2\na,b\n3,4\n").frame["a"].to_list() == [1, 3]


def test_short_codes_keep_their_case_and_none_is_an_answer(read):
    assert read("g,smokes\nAa,none\naa,some\nAA,none\n").frame.rows() == [
        ("Aa", "none"),
        ("aa", "some"),
        ("AA", "none"),
    ]


def test_names_as_typed(read):
    table = read(as_text())
    assert table.find(" Unit_Price") == "unit price"
    with pytest.raises(InputError, match="Did you mean 'count'"):
        table.find("cuont")


def test_a_row_for_each_sample(tmp_path):
    pixels = RNG.integers(256, size=(9, 4))
    (tmp_path / "p.csv").write_text("Label,a,b,c,d\n" + "".join(f"cat,{a},{b},{c},{d}\n" for a, b, c, d in pixels))
    samples = read_samples(tmp_path / "p.csv", shape=(2, 2), table_options={"drop": ["label"]})
    np.testing.assert_array_equal(samples.to_array(), pixels.reshape(9, 2, 2))
    with pytest.raises(InputError, match=r"'Label' does not hold numbers.*--drop"):
        read_samples(tmp_path / "p.csv")


def test_utf8_without_letters_is_not_taken_for_another_encoding(read):
    rows = "".join(f"\N{MINUS SIGN}{n}.25,south,basic\n{n},north,plus\n" for n in range(150))
    assert read("temp,region,plan\n" + rows).frame["temp"].min() == -149.25


def test_numbers_among_much_text_get_a_note(read):
    table = read("a,b\n" + "".join(f"{n},1\nnot asked,2\n" for n in range(20)))
    assert table.kinds["a"] == "category"
    assert "'not asked'" in table.notes[0]


def kinds_of(notes):
    return {note.kind for note in notes}


def test_an_index_is_left_out_with_a_note(read, tmp_path):
    frame = pd.DataFrame({"a": [5.0, 7, 5, 6], "b": [1.5, 0, 2, 2]})
    again = pd.read_csv(io.StringIO(frame.to_csv()))
    indices = ([0, 1, 2, 3], [7, 2, 40, 3], list("wxyz"), [0.5, 1, 1.5, 2], [[0, 0, 1, 1], [0, 1, 0, 1]])
    for text in (*(frame.set_axis(index).to_csv() for index in indices), again.to_csv()):
        table = read(text)
        assert (table.frame.columns, kinds_of(table.notes)) == (["a", "b"], {"index"})
    assert read(frame.to_csv(), types={"column 1": "number"}).frame.width == 3
    assert read(frame.to_csv(), drop=["column 1"]).notes == ()
    pl.DataFrame({**frame.to_dict("list"), "__index_level_0__": [3, 1, 2, 0]}).write_parquet(tmp_path / "t.parquet")
    samples = read_samples(tmp_path / "t.parquet")
    assert (samples.to_array().tolist(), kinds_of(samples.notes)) == (frame.to_numpy().tolist(), {"index"})


@pytest.mark.parametrize(
    "rows",
    [
        "5.1,red,big\n4.9,blue,small\n6.3,green,tiny\n",
        "red,3,4\nblue,9,2\ngreen,5,5\n",
        "red,1,2\nblue,9,2\nred,5,5\nblue,1,1\n",
        "Ann,$5,?\nBob,$7,x\nCy,$9,y\n",
        "1,,,\n2,8,4,5\n6,7,8,9\n",
        "red\nblue\nred\nblue\n",
        "yes,red\nno,blue\nyes,blue\nno,red\n",
    ],
)
def test_a_table_without_a_header_keeps_every_row(read, rows):
    table = read(rows)
    assert (table.frame.height, kinds_of(table.notes)) == (rows.count("\n"), {"no-header"})


def test_a_header_that_could_be_data_names_the_flag(read):
    for rows in ("Ann,Ulm\nBob,Rome\nCy,Oslo\n", "land,2019,2020\nPeru,5,7\nChad,3,1\n", "c. 7,3\n8,1\n9,5\n"):
        table = read(rows)
        assert table.frame.height == 2
        assert "--header-row 0" in table.notes[0].command_line_remedy


@pytest.mark.parametrize("header", ["a,,,d,", ",,c,d,e", "a,,,,", ",b,,,e"])
def test_blank_headings_are_numbered(read, header):
    table = read(f"{header}\n1.5,2,x,4,5\n0.5,7,y,9,1\n2.5,3,x,4,4\n")
    assert table.frame.columns == [name or f"column {j}" for j, name in enumerate(header.split(","), 1)]
    assert (table.frame.height, kinds_of(table.notes)) == (3, {"unnamed"})


@pytest.mark.parametrize(
    ("above", "under", "below", "kind"),
    [
        ("", ",kg,m/s\n", "", "unit-rows"),
        ("", "name,mass of the load,speed\ntext,float,float\n", "", "unit-rows"),
        ("Loads, spring 2024\n", "", "", "title-rows"),
        ("Loads of grain, by town, in spring\n", "", "", "title-rows"),
        ("Loads, by town, in spring, as weighed, 2024\n", "", "", "title-rows"),
        ("Scale,A7,new\nOperator,Kim,day\n\n", "", "", "title-rows"),
        ("", "", "Source: the mill, 2024\n", "footer-rows"),
        ("", "", "Weighed by Kim, in spring, at the mill\n", "footer-rows"),
        ("", "", "\nSee the notes, pages 3, 4, 5, and 6\nPrinted, as is\n", "footer-rows"),
    ],
)
def test_units_and_lines_of_text_are_passed_over(read, above, under, below, kind):
    table = read(f"{above}town,mass,speed\n{under}" + "Bad Ems,1.5,7\nUlm,2.5,3\n" * 3 + below)
    assert table.frame.to_dict(as_series=False) == {
        "town": ["Bad Ems", "Ulm"] * 3,
        "mass": [1.5, 2.5] * 3,
        "speed": [7, 3] * 3,
    }
    assert kinds_of(table.notes) == {kind}


def test_rows_of_data_are_not_taken_for_units_or_remarks(read):
    rows = "".join(f"shop {n},{n}\n" for n in range(9))
    assert read("shop,sum\nthe first,unknown\n" + rows, missing=["unknown"]).frame.height == 10
    assert read("shop,sum\nthe first,many\n" + rows + "the last,many\n").frame.height == 11
    assert read("shop,size\nthe first,small\n" + rows + "the last,large\n").frame.height == 11
    assert read("grade,score\n" + "Good,3\nAverage,2\n" * 4).frame.height == 8
    assert read("Marks,\ngrade,Total\n" + "Good,3\nPoor,2\n" * 4 + "Total,20\n").frame.height == 8
    assert read("a,,,d\n1,2,3,4\n5,6,7,8\n").frame.height == 2
    with pytest.raises(InputError, match="cut short"):
        read("town,mass,speed\n" + "Bad Ems,1.5,7\n" * 5 + "Bad Ems,1.")


def test_seasons_are_categories_and_months_are_dates(read):
    rows = "".join(f"{y}-{y % 100 + 1:02},{y}-{y % 100 + 1:02},{y}-01\n" for y in range(2003, 2012))
    table = read("to 2012,to 2013,month\n" + rows + ",2012-13,2012-01\n")
    assert list(table.kinds.values()) == ["category", "category", "date"]


def test_dates_before_1970(read):
    table = read("day,n\n1851-10-18,1\n1969-12-31,2\n")
    assert table.frame["day"].dt.year().to_list() == [1851, 1969]


@pytest.mark.parametrize(("word", "encoding"), [("Москва", "cp1251"), ("東京", "shift_jis"), ("a\x9d", "latin-1")])
def test_other_encodings_are_never_misread_silently(read, word, encoding):
    content = f"city,n\n{word},1\n{word},2\n".encode(encoding)
    try:
        said = read(content).notes[0].command_line_remedy
    except InputError as error:
        said = str(error)
    assert "--encoding" in said
    table = read(content, encoding=encoding)
    assert (table.frame["city"][0], kinds_of(table.notes)) == (word, {"encoding"})
    with pytest.raises(InputError, match="is not UTF-8 text"):
        read(content, encoding="utf8")


def test_an_encoding_that_was_found_is_named(read):
    assert "UTF-16" in read("a,b\né,1\nè,2\n".encode("utf-16")).notes[0]
    assert "Windows-1252" in read("a,b\né,1\nè,2\n".encode("cp1252")).notes[0]
    with pytest.raises(InputError, match="'rot13' is not an encoding"):
        read("a,b\n1,2\n", encoding="rot13")


def test_a_long_field(read):
    assert read(f'a,b\n1,"{"word " * 40_000}."\n2,x\n').frame["b"].str.len_chars().to_list() == [200_001, 1]
    assert csv.field_size_limit() < 200_000


def test_parquet_text_stored_as_bytes(read):
    content = io.BytesIO()
    pl.DataFrame({"town": ["Köln".encode(), None], "hash": [b"\xff", b"\x80"]}).write_parquet(content)
    table = read(content.getvalue())
    assert (table.frame.rows(), table.notes[0].columns) == ([("Köln",), (None,)], ("hash",))


@pytest.mark.parametrize(("area", "expected"), [("82,27", [950, 1200]), (82.27, [950, 1.2])])
def test_a_workbooks_text_takes_its_decimal_mark_from_the_other_columns(tmp_path, area, expected):
    pd.DataFrame({"area": area, "price": ["950", "1.200"]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert read_table(tmp_path / "a.xlsx").frame["price"].to_list() == expected


def test_a_workbook_whose_parts_lie_elsewhere(read):
    usual, moved = io.BytesIO(), io.BytesIO()
    pd.DataFrame({"a": [1, 5], "b": ["x", "y"]}).to_excel(usual, index=False, engine="xlsxwriter")
    with zipfile.ZipFile(usual) as parts, zipfile.ZipFile(moved, "w") as archive:
        for name in parts.namelist():
            archive.writestr(name.removeprefix("xl/"), parts.read(name).replace(b"xl/", b""))
    assert read(moved.getvalue()).frame.rows() == [(1, "x"), (5, "y")]


def test_an_xls_file_that_names_a_code_page():
    frame = read_table(Path(__file__).with_name("code-page-1252.xls")).frame
    assert frame.to_dict(as_series=False) == {"name": ["ab", "жз"], "x": [1, 2]}


def test_labels_in_other_unicode_forms_are_merged(read):
    table = read("town,n\n" + "São Paulo,1\n" * 2 + "São\xa0Paulo,2\n\uff33ão Paulo,3\n")
    assert (table.frame["town"].to_list(), kinds_of(table.notes)) == (["São Paulo"] * 4, {"case"})
