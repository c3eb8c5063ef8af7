"""Each invalid input gives exit status 2 and one line that names the file and the cause."""

import gzip
import json

import pytest


def replace_last_cell(cell):
    def edit_lines(lines):
        lines[4] = lines[4].rpartition("\t")[0] + cell
        return lines

    return edit_lines


INVALID_INPUTS = {
    "short row": (replace_last_cell(""), "line 5: 4 fields, but the table has 5 columns"),
    "long row": (replace_last_cell("\t1\t2"), "line 5: 6 fields, but the table has 5 columns"),
    "text": (replace_last_cell("\tlow"), "line 5, column g04: 'low' is not a number"),
    "infinity": (replace_last_cell("\t-Inf"), "line 5, column g04: '-Inf' is infinite"),
    "overflow": (replace_last_cell("\t1e999"), "'1e999' is infinite"),
    "duplicate": (lambda lines: [*lines, lines[2]], "duplicate samples: s02"),
    "no overlap": (lambda lines: [lines[0]] + ["x" + x for x in lines[1:]], "no sample in common"),
    "too few": (lambda lines: lines[:4], "Too few samples: 3"),
    "no rows": (lambda lines: lines[:1], "a header but no rows"),
    "empty": (lambda lines: [], "holds no data"),
    "long header": (lambda lines: [lines[0] + "\tg\th", *lines[1:]], "header has 7 fields"),
    "dimensions": (
        lambda lines: ["3000000000", "4000000", "1 2 3 4"],
        "declare 3,000,000,000 rows",
    ),
    "cut gzip": (lambda lines: gzip.compress("\n".join(lines).encode())[:-40], "truncated"),
    "UTF-16": (lambda lines: "\n".join(lines).encode("utf-16"), "not UTF-8"),
}


@pytest.mark.parametrize("case", INVALID_INPUTS)
def test_invalid_input_gives_one_error_line(hess, toy, case):
    edit_lines, cause = INVALID_INPUTS[case]
    data = toy.write_data()
    content = edit_lines(data["responses"].read_text().splitlines())
    content = content if isinstance(content, bytes) else "\n".join(content).encode()
    data["responses"].write_bytes(content)
    spec = toy.directory / "config.yaml"
    spec.write_text(json.dumps({"data": data}, default=str))
    lines = hess("run", spec, "--quiet", status=2).splitlines()
    assert len(lines) == 1
    assert cause in lines[0]
    assert "Y.tsv" in lines[0]
    assert not (toy.directory / "results" / "run.h5").exists()
