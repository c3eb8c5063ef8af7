import shutil

import pytest

from hess.store.run import Run
from scripts.validation.kill_and_resume import find_differing_datasets


@pytest.fixture(name="parts", scope="module")
def run_separate_chains(get_project, tmp_path_factory):
    directory = tmp_path_factory.mktemp("parts")
    for number in (1, 2):
        get_project("hess").run_fit(directory / f"part{number}", f"--chain={number}")
    return directory / "part1", directory / "part2"


def test_an_array_of_chains_equals_one_run_and_can_be_extended(bayesian_project, hess, tmp_path):
    project, short = bayesian_project, ("--set=sampler.sweeps=200", "--threads=1")
    merged = tmp_path / "array"
    for number in (2, 1):
        message = hess("run", project.spec, f"--set=output={merged}", f"--chain={number}", *short)
    assert f"hess merge {merged}" in message
    assert f"hess merge {merged}" in hess("summarize", merged, status=2)
    assert "Merged 2 chains" in hess("merge", merged)
    project.run_fit(tmp_path / "single", *short)
    assert not find_differing_datasets(merged, tmp_path / "single")
    project.run_fit(merged, "--resume")
    assert not project.list_differences(merged)


def test_directories_and_files_merge_in_any_order(project, parts, hess, tmp_path):
    single_file = shutil.copy(parts[1] / "run.h5", tmp_path / "second.h5")
    hess("merge", single_file, parts[0], "--output", tmp_path)
    assert not project.list_differences(tmp_path)
    assert Run(tmp_path).spec["sampler"] == Run(project.reference_output).spec["sampler"]

    hess("summarize", tmp_path, "--no-figures")
    assert "--overwrite" in hess("merge", *parts, "--output", tmp_path, status=2)
    hess("merge", *parts, "--output", tmp_path, "--overwrite")
    assert not (tmp_path / "mppi.tsv").exists()


def test_histories_are_merged_too(project, hess, tmp_path):
    options = ("--set=sampler.history=true", "--set=sampler.sweeps=110")
    project.run_fit(tmp_path / "single", *options)
    for number in (1, 2):
        project.run_fit(tmp_path / f"chain-{number}", f"--chain={number}", *options)
    hess("merge", *tmp_path.glob("chain-*"))
    assert not find_differing_datasets(tmp_path, tmp_path / "single")


def test_parts_that_do_not_make_a_run_are_rejected(project, parts, hess, tmp_path):
    first, second = parts

    def get_merge_error(*paths):
        message = hess("merge", *paths, "--output", tmp_path / "merged", status=2)
        assert not (tmp_path / "merged" / "run.h5").exists()
        return message

    def merge_with_variant(*options, source=project, status=0):
        source.run_fit(tmp_path / "other", "--chain=2", "--overwrite", *options, status=status)
        return get_merge_error(first, tmp_path / "other")

    assert "Missing: 2." in get_merge_error(first)
    assert "Chain 1 is given twice" in get_merge_error(first, second, first)
    assert "is a whole run" in get_merge_error(first, project.reference_output)
    assert "There is no run" in get_merge_error(first, tmp_path / "absent")
    assert "--output" in hess("merge", *parts, status=2)
    assert "one of the chains" in hess("merge", *parts, "--output", first, "--overwrite", status=2)
    assert "Unfinished" in merge_with_variant("--time-limit=0", status=75)
    assert "sampler.seed was 1 and is now 2" in merge_with_variant("--seed=2")
    assert "sampler.sweeps was 300 and is now 200" in merge_with_variant("--set=sampler.sweeps=200")
    changed = project.copy_to(tmp_path / "changed")
    changed.modify_table("tissue1.tsv")
    assert "the file of data.responses.tissue1 differs" in merge_with_variant(source=changed)


def test_chains_with_different_burn_ins_are_rejected(project, hess, tmp_path):
    auto = "--set=sampler.burn_in=auto"
    project.run_fit(tmp_path / "chain-1", "--chain=1", auto)
    project.run_fit(tmp_path / "chain-2", "--chain=2", auto, "--set=sampler.sweeps=100")
    project.run_fit(tmp_path / "chain-2", "--chain=2", auto, "--resume")
    assert "burn-ins or batches differ" in hess("merge", tmp_path, status=2)


def test_a_single_chain_needs_a_length_and_a_number_in_range(project, get_project, tmp_path):
    assert "sweeps" in project.run_fit(tmp_path, "--chain=1", "--set=sampler.sweeps=auto", status=2)
    assert "between 1 and" in project.run_fit(tmp_path, "--chain=3", status=2)
    assert "no chains" in get_project("pleiotropy").run_fit(tmp_path, "--chain=1", status=2)


def test_permutations_in_parts_equal_those_of_one_job(project, hess, tmp_path):
    array, single = (
        shutil.copytree(project.reference_output, tmp_path / name) for name in ("array", "one")
    )
    options = ("-n", 3, "--sweeps=20", "--threads=1")
    hess("permute", single, *options)
    hess("permute", array, *options, "--part=2/2")
    assert "2 of 3 permutations" in hess("merge", array, status=2)
    hess("permute", array, *options, "--part=1/2")
    hess("merge", array)
    for name in ("permutation_hotspots.tsv", "permutation_fdr.tsv"):
        assert (array / name).read_bytes() == (single / name).read_bytes()
