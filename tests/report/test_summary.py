import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from hess.core.features import Features
from hess.report.page import render_page
from hess.store.directory import remove_derived_files
from hess.workflows.summarize import summarize
from tests.summaries.builders import draw_gamma, make_noise_study, make_problem, save_run

MARKUP = "<img src=x onerror=document.title='ran'>"
SCRIPT = "</script><svg onload=document.title=1>"
DOLLARS = r"$\nope{$"
PROBE = """<script>
const table = [...document.querySelectorAll("table")].find((t) => t.innerText.includes("Top MPPI"));
const header = [...table.tHead.rows[0].cells].find((th) => th.innerText == "Probability");
const values = () => [...table.tBodies[0].rows].map((tr) => +tr.cells[header.cellIndex].innerText);
const state = {};
header.click();
state.descending = values();
header.click();
state.ascending = values();
const filter = table.closest(".table").querySelector("input");
filter.value = "GENE17";
filter.dispatchEvent(new Event("input"));
state.visible = [...table.tBodies[0].rows].filter((row) => !row.hidden).length;
const search = document.querySelector(".search");
const find = (query) => {
  search.querySelector("input").value = query;
  search.querySelector("input").dispatchEvent(new Event("input"));
  return [...search.querySelectorAll("tbody tr")].map((row) => row.cells[0].innerText);
};
state.found = [find("sym2")[0], find("sym2").length, find("GENE1")[0], find("onload")];
state.panels = [...document.querySelectorAll(".panel > summary")].map((title) => title.innerText);
addEventListener("load", () => {
  state.title = document.title;
  state.widths = [...document.images].map((image) => image.naturalWidth);
  state.fetched = performance.getEntriesByType("resource").length;
  state.overflow = document.documentElement.scrollWidth > innerWidth;
  state.text = document.body.innerText;
  document.body.textContent = JSON.stringify(state);
});
</script>"""


def save_hotspot_run(output_directory, prior=None, **state):
    predictors = [DOLLARS, MARKUP, *(f"snp{j}" for j in range(2, 40))]
    responses = ["=1+1", *(f"gene{k}" for k in range(1, 30))]
    study = make_noise_study(
        40,
        30,
        predictors=Features.from_names(
            predictors, chrom=np.repeat(["2", "10"], 20), pos=np.arange(40) * 1e6
        ),
        responses=Features.from_names(
            responses,
            chrom=["2"] * 30,
            pos=np.arange(30) * 1e6,
            symbol=[SCRIPT, *(f"Sym{k}" for k in range(1, 30))],
        ),
        conditions=np.array([DOLLARS, "</table>"]),
    )
    study.processing_log.add_entry("Dropped 1 sample", [MARKUP])
    mppi = np.zeros((30, 40))
    mppi[:20, 0], mppi[20:, 1] = np.linspace(0.92, 1, 20), 1
    study.Y[:] += (mppi @ study.X)[:, None]
    return save_run(output_directory, make_problem(study, **prior or {}), draw_gamma(mppi), **state)


@pytest.fixture(scope="module")
def summary_directory(hess, tmp_path_factory):
    output_directory = save_hotspot_run(tmp_path_factory.mktemp("run"))
    hess("summarize", output_directory)
    return output_directory


def test_files_have_the_documented_columns(summary_directory):
    facts = json.loads((summary_directory / "summary.json").read_text())
    assert {path.name for path in summary_directory.iterdir()} == {
        *facts["files"],
        "summary.json",
        "run.h5",
        ".hess-summarize.json",
    }
    assert (facts["n_associations"], facts["n_hotspots"], facts["warnings"]) == (30, 2, [])
    for name, start in {
        "mppi": "response predictor mppi mcse",
        "associations": "response predictor mppi bfdr",
        "hotspots": "predictor chrom pos n_responses expected_responses is_hotspot",
    }.items():
        assert (summary_directory / f"{name}.tsv").read_text().startswith(start.replace(" ", "\t"))
    manual = (Path(__file__).parents[2] / "docs" / "outputs.md").read_text()
    assert [key for key in facts if f"`{key}`" not in manual] == []


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_is_self_contained_in_a_browser(summary_directory, tmp_path):
    page = tmp_path / "report.html"
    page.write_text(
        (summary_directory / "report.html").read_text().replace("</body>", PROBE + "</body>")
    )
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    command = ["chromium", *options, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    dom = subprocess.run(
        [*command, page.as_uri()], capture_output=True, text=True, check=True
    ).stdout
    page_state = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert (
        page_state["ascending"]
        == sorted(page_state["descending"])
        == page_state["descending"][::-1]
        != page_state["descending"]
    )
    assert (page_state["visible"], page_state["fetched"], page_state["overflow"]) == (1, 0, False)
    assert page_state["found"] == ["Sym2", 11, "Sym1", [SCRIPT]]
    assert [title.split(" responses")[0] for title in page_state["panels"]] == [
        f"1. {DOLLARS}: 20",
        f"2. {MARKUP}: 10",
    ]
    assert len(page_state["widths"]) == 6 and min(page_state["widths"]) > 1000
    assert page_state["title"] == "eQTL hotspot analysis"
    assert all(name in page_state["text"] for name in (MARKUP, DOLLARS, "</table>", "=1+1"))


def test_a_new_summary_removes_the_previous_files(hess, summary_directory, tmp_path):
    output_directory = shutil.copytree(summary_directory, tmp_path / "copy")
    (output_directory / "notes.tsv").write_text("mine")
    assert "0 associations" in hess("summarize", output_directory, "--threshold", 1, "--no-report")
    remaining = {path.name for path in output_directory.iterdir()}
    assert {"notes.tsv", "manhattan.png"} <= remaining
    assert not {"report.html", "hotspot_effects.png", "residual_correlation.pdf"} & remaining


def test_an_input_file_is_never_overwritten(hess, edit_run_file, tmp_path):
    save_hotspot_run(tmp_path)
    with edit_run_file(tmp_path / "run.h5") as file:
        spec = json.loads(file.attrs["spec"])
        spec["data"]["predictor_map"] = {"path": str(tmp_path / "loci.tsv")}
        file.attrs["spec"] = json.dumps(spec)
    (tmp_path / "loci.tsv").write_text("mine")
    assert "is an input" in hess("summarize", tmp_path, status=2)
    assert (tmp_path / "loci.tsv").read_text() == "mine"


def test_run_warnings_are_printed(hess, tmp_path):
    save_hotspot_run(tmp_path, {"max_model_size": 1}, finished=False, converged=False)
    output = hess("summarize", tmp_path, "--no-figures")
    facts = json.loads((tmp_path / "summary.json").read_text())
    assert (facts["finished"], facts["converged"]) == (False, False)
    for warning in ("is unfinished", "has not converged", "limit of 1 bound for 30 responses"):
        assert warning in output


def test_the_gene_search_is_cut_to_its_size_limit(summary_directory, monkeypatch):
    monkeypatch.setattr("hess.report.page.MAX_SEARCH_BYTES", 1000)
    search = [
        part for part in summarize(summary_directory).sections() if part.title == "Gene search"
    ]
    page = render_page("", "", [], search, summary_directory)
    embedded = re.search('application/json">(.*)</script>', page)[1]
    assert 700 < len(embedded) <= 1000
    assert f"Only the {len(json.loads(embedded))} most probable of 30 rows" in page


def test_the_api_returns_unescaped_names(summary_directory):
    assert "=1+1" in summarize(summary_directory).tables["associations"]["response"]


def test_a_run_that_selected_nothing_is_summarised(hess, tmp_path):
    save_run(tmp_path, make_problem(make_noise_study(1, 1, r=1)), draw_gamma(np.zeros((1, 1)), 2))
    assert "0 associations" in hess("summarize", tmp_path)
    assert "Not converged" not in hess("diagnose", tmp_path)


@pytest.mark.parametrize(
    "options", [("--bfdr", 5), ("--bfdr", "nan"), ("--bfdr", 0.1, "--threshold", 0.5)]
)
def test_bad_options_are_rejected(hess, summary_directory, options):
    assert "--bfdr" in hess("summarize", summary_directory, *options, status=2)


@pytest.mark.parametrize("command", ["diagnose", "adequacy", "manova"])
def test_a_command_rejects_an_unsupported_model(hess, edit_run_file, tmp_path, command):
    with edit_run_file(save_hotspot_run(tmp_path) / "run.h5") as file:
        file.attrs["spec"] = json.dumps({"model": "pleiotropy"})
    assert "does not apply to the pleiotropy model" in hess(command, tmp_path, status=2)


def test_derived_files_are_removed_when_the_run_changes(hess, tmp_path):
    hess("manova", save_hotspot_run(tmp_path))
    hess("adequacy", tmp_path)
    hess("manova", tmp_path, "--output", tmp_path / "kept")
    hess("summarize", tmp_path, "--no-figures")
    (tmp_path / "notes.tsv").write_text("mine")
    assert (tmp_path / "manova.tsv").exists()
    remove_derived_files(tmp_path)
    remove_derived_files(tmp_path / "kept")
    remaining = {path.name for path in tmp_path.rglob("*")}
    assert remaining == {"run.h5", "notes.tsv", "kept", "manova.tsv", ".hess-analyses.json"}
    assert not (tmp_path / "manova.tsv").exists()
