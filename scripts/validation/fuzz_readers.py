"""Feed mutated files to the readers and random numbers to the parser, and report any crash.

Run it under the sanitizers with `scripts/sanitize --fuzz`.
"""

import random
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click
import numpy as np

from hess.core.errors import InputError
from hess.readers._vcf_scan import may_have_haploid_calls
from hess.readers.formats import read_matrix, read_response_matrix, read_text_matrix
from hess.readers.maps import read_map
from hess.readers.name_lists import read_name_candidates
from hess.readers.text._numbers import parse_row
from hess.readers.text.numbers import NumberReader
from hess.spec.data import Source

SEED_FILES = [  # the file name, and its lines joined by `~`
    ("a.tsv", "id\tg\th~a\t1.5\t-3e2~b\tNA\t.5~c\t0\t1~d\t2\t1"),
    ("a.csv", '"";"g";"h"~"a";1,5;2~"b";;0,25~"c";1;2~Total;2,5;4,25'),
    ("a.txt", "3~2~1 1~1 2~3 4~5 6"),
    ("a.txt", "0 a 0.1 2~0 b 0.2 1~0 c 0.3 0~0 d 1 1"),
    ("a.txt", "u, A, G, 0, 1, 2~v, C, T, 0.5, NA, 1~w, A, C, 1, 1, 0"),
    ("a.bed", "#chr\tstart\tend\tid\ta\tb~1\t5\t6\tg\t0.5\t1~X\t7\t8\th\t2\t3"),
    ("a.tsv", "Geneid\tChr\tStart\tEnd\tLength\ta.bam~g\t1;1\t5;9\t6;12\t4\t7~h\t2\t1\t2\t1\t0"),
    ("a.raw", "FID IID PAT MAT SEX PHENOTYPE u_A v_C~0 a 0 0 1 -9 0 1~0 b 0 0 2 -9 NA 2"),
    ("a.csv", "id,u,v,w~a,AA,CT,GG~b,AG,TT,--~c,GG,CC,GT"),
    ("a.csv", "y,sex,id,u,v,w~,,,1,1,X~,,,0,5.5,2~1.5,m,1,A,H,B~2,f,2,H,-,A~3,f,3,B,B,H"),
    ("a.geno", "@type:riset~@mat:B~@pat:D~Chr\tLocus\tcM\tp\tq~1\tu\t1.5\tB\tD~1\tv\t3\tU\tH"),
    ("a.tsv", "id\tchr\tstart\tend\tname~g\t1\t1,000,000\t2,000,000\tHopx~h\tX\t5\t9\tNA"),
    ("a.map", "1 u 0.5 100~1 v 0.7 -200"),
    ("a.gtf", '1\tx\tgene\t1\t9\t.\t+\t.\tgene_id "g";~1\tx\texon\t1\t5\t.\t+\t.\tgene_id "g";'),
    (
        "a.vcf",
        "##fileformat=VCFv4.2~#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb"
        "~1\t5\tu\tA\tG\t.\t.\t.\tGT:DS\t0/1:0.9\t1:1~X\t9\t.\tC\tT,G\t.\t.\t.\tGT:GP\t0|2\t.:0,1,0",
    ),
]
FRAGMENTS = [*'\t\n\r ,;|"#-+.eE/:@09AH\0\u2212\u00b2', "", "NA", "1e999", "9" * 25, "9" * 5000]
READERS: list[Callable[[Source], object]] = [
    read_matrix,
    read_response_matrix,
    read_text_matrix,
    read_map,
    lambda source: read_name_candidates(source.path),
]


def mutate_text(rng: random.Random, text: str) -> str:
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(text))
        fragment = rng.choice([*FRAGMENTS, text[rng.randint(0, start) : start]])
        text = text[:start] + fragment + text[start + rng.choice([0, 0, 1, 1, 5, 30]) :]
    return text


def check_number_row(rng: random.Random) -> None:
    """A row of valid cells must equal Python's floats, and a mutated one must stay in bounds."""
    separator = rng.choice("\t, ;")
    cells = [
        f"{rng.choice(['', '-'])}{rng.randrange(10 ** rng.randint(1, 21))}"
        + rng.choice(["", f".{rng.randrange(10**9)}"])
        + rng.choice(["", "", f"e{rng.randint(-30, 30)}"])
        for _ in range(rng.randint(1, 6))
    ]
    reader, values = NumberReader(Path("row"), separator), np.empty(len(cells))

    def parse_fallback(cell: str, index: int) -> float:
        return reader.parse_cell(cell, f"cell {index}")

    parse_row(separator.join(cells), reader, 0, values, parse_fallback)
    if values.tolist() != list(map(float, cells)):
        raise AssertionError(f"{cells} was parsed as {values.tolist()}")
    line = mutate_text(rng, separator.join(cells))
    with suppress(InputError):
        parse_row(line, reader, rng.randint(0, 2), np.empty(rng.randint(0, 7)), parse_fallback)
    may_have_haploid_calls(("\t" * rng.randint(0, 10) + line).encode())


@click.command(help=__doc__)
@click.option("--files", default=3000, show_default=True, help="Mutated files to read.")
@click.option("--seed", default=1, show_default=True)
def main(files: int, seed: int) -> None:
    rng, failure_count = random.Random(seed), 0
    with tempfile.TemporaryDirectory() as directory:
        for _ in range(files):
            for _ in range(10):
                check_number_row(rng)
            name, lines = rng.choice(SEED_FILES)
            text = mutate_text(rng, lines.replace("~", "\n") + "\n")
            (path := Path(directory, name)).write_bytes(text.encode())
            for read in READERS:
                try:
                    with suppress(InputError):
                        read(Source(path=path))
                except Exception:
                    failure_count += 1
                    click.echo(f"{name}: {text!r:.400}\n{traceback.format_exc(limit=-2)}")
    click.echo(f"{'FAIL' if failure_count else 'PASS'}: {failure_count} crashes in {files:,} files")
    sys.exit(failure_count > 0)


if __name__ == "__main__":
    main()
