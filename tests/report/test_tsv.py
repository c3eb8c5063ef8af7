import csv

import polars as pl

from hess.report.tsv import write_tsv


def write_and_read_rows(table, path):
    write_tsv(table, path)
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t"))


def test_names_stay_as_typed(tmp_path):
    names = ["007", "1-Mar", "-1", "-", 'a"b', "a\tb", "IL-1β", "a=b", "'quoted'"]
    assert write_and_read_rows(pl.DataFrame({"name": names}), tmp_path / "t.tsv")[1:] == [
        [n] for n in names
    ]


def test_formulas_become_text_in_cells_and_headers(tmp_path):
    names = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "'=1"]
    rows = write_and_read_rows(pl.DataFrame({"=x": names}), tmp_path / "t.tsv")
    assert rows == [[f"'{name}"] for name in ["=x", *names]]


def test_numbers_are_short_and_unknown_ones_are_na(tmp_path):
    table = pl.DataFrame({"x": [1 / 3, -1.23456789e-200, float("nan"), None], "flag": True})
    rows = write_and_read_rows(table, tmp_path / "t.tsv")[1:]
    assert [row[0] for row in rows] == ["0.3333333", "-1.234568e-200", "NA", "NA"]
    assert rows[0][1] == "true"
