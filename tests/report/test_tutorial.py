import re
import shlex
from contextlib import chdir
from pathlib import Path

import polars as pl
import pytest

from tests.report.drawing import list_label_faults, patch_blank_figures

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"(?:`(\S+)`\.\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def read_table(path):
    return pl.read_csv(path, separator="\t", null_values="NA")


@pytest.fixture(scope="module", name="tutorial_directory")
def run_tutorial(hess, tmp_path_factory):
    directory = tmp_path_factory.mktemp("tutorial")
    with chdir(directory), pytest.MonkeyPatch.context() as monkeypatch:
        patch_blank_figures(monkeypatch)
        for file, language, text in BLOCK.findall((DOCS / "tutorial.md").read_text()):
            if language == "sh":
                for _, *arguments in map(shlex.split, text.splitlines()):
                    hess(*arguments)
            else:
                Path(file).write_text(text)
    return directory


@pytest.fixture(name="in_tutorial")
def enter_tutorial(tutorial_directory, monkeypatch):
    monkeypatch.chdir(tutorial_directory)
    patch_blank_figures(monkeypatch)


@pytest.mark.usefixtures("in_tutorial")
def test_the_statements_of_the_tutorial_hold():
    truth = read_table("study/truth.tsv").filter(kind="trans")
    hotspots = read_table("results/locus_hotspots.tsv").filter("is_hotspot")
    assert set(hotspots["locus"]) == set(truth["predictor"]) and len(hotspots) == 2
    largest = hotspots.row(0, named=True)
    assert (largest["locus"], largest["chrom"]) == ("snp145", 15)
    assert [largest[f"n_trans_in_tissue{index}"] > 1 for index in (1, 2, 3)] == [True, False, False]
    best = read_table("results/mediation.tsv").filter(locus="snp145", rank=1).row(0, named=True)
    assert (best["name"], best["mediator"], best["condition"]) == ("Mer1", "gene095", "tissue1")
    assert best["probability"] > 0.9
    assert set(truth.filter(predictor="snp145")["mediator"]) == {"gene095"}
    assert "snp145" in read_table("results/plot_Mer1.tsv").filter(signal=1)["predictor"]
    effects = read_table("results/signal_effects.tsv").filter(name="Mer1", signal=1)
    assert (effects["lfsr"] <= 0.05).to_list() == [True, False, False]
    page = Path("results/report.html").read_text()
    assert "candidate Mer1" in page and 'class="warning"' not in page


@pytest.mark.usefixtures("in_tutorial")
def test_the_docs_define_every_column(hess, tmp_path):
    (tmp_path / "sets.gmt").write_text("symbols\t\tMer1\tVul1\tNek1\tGan1\n")
    options = ["--set=data.conditions=[tissue2]", "--set=sampler={sweeps: 40, chains: 1}"]
    hess("run", "study.yaml", *options, "--output=tissue2")
    hess("compare", "results", "tissue2")
    hess("adequacy", "results", "tissue2")
    hess("enrich", "results", tmp_path / "sets.gmt")
    hess("manova", "results")
    hess("diagnose", "results")
    manual = "".join((DOCS / page).read_text() for page in ("outputs.md", "analyses.md"))
    for path in Path("results").glob("*.tsv"):
        header = path.read_text().partition("\n")[0].split("\t")
        assert "name" in header or "response" not in header
        columns = [
            re.sub(r"^(n_in|n_trans_in|effect|se|af)_tissue.", r"\1_CONDITION", name)
            for name in header
        ]
        names = [re.sub("_(results|tissue2)$", "_RUN", name) for name in columns]
        names.append(re.sub("^plot_.*", "plot_NAME.tsv", path.name))
        assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.usefixtures("in_tutorial")
def test_the_python_page_runs():
    [(_, _, code)] = BLOCK.findall((DOCS / "python.md").read_text())
    exec(code, names := {})
    assert len(names["hotspots"]) == 2 and len(names["g"]) == 4
    assert list_label_faults(names["summary"].figures["link_map"]) == []
    assert all(path.exists() for path in names["figure"].files)
    assert len(read_table("tables/associations.tsv")) == names["summary"].facts["n_associations"]


def test_every_link_resolves():
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [
                    re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings
                ]
                assert anchor in anchors, (page.name, name, anchor)
