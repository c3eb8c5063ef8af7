import numpy as np
import polars as pl

from hess import api
from hess.family.preprocessing import build_problem
from hess.readers.pedigree import read_pedigree
from hess.simulate.writers import write_config, write_matrix
from hess.spec.data import Source
from hess.workflows.summarize import summarize


def test_the_mouse_loci_for_alp_and_hdl_are_found(shared_data, hess, tmp_path):
    """Sibships of up to 48 without parents; two regions and two traits keep it quick."""
    source = shared_data / "family_hs_mice"
    markers = pl.read_csv(source / "markers.tsv", separator="\t", infer_schema_length=None)
    distal = markers.filter(pl.col("chrom").is_in(["1", "4"]), pl.col("pos").is_between(80, 100))
    data = {
        "predictors": f"{source}/X.tsv.gz",
        "responses": {"path": f"{source}/Y_traits.tsv", "columns": ["Biochem.ALP", "Biochem.HDL"]},
        "pedigree": f"{source}/families.tsv",
        "covariates": {"path": f"{source}/families.tsv", "columns": ["sex"]},
        "predictor_map": {"path": f"{source}/markers.tsv", "position_unit": "cM"},
        "keep_predictors": distal["id"].to_list(),
    }
    sampler = {"sweeps": 300, "chains": 1}
    write_config(tmp_path, {"model": "family", "data": data, "sampler": sampler}, "Mice")
    assert "in overlapping subsets" in hess("run", tmp_path / "config.yaml", "--threads=1")
    loci = summarize(tmp_path / "results").tables["loci"].filter("called")
    loci = loci.join(markers.select(top_predictor="id", cm="pos"), on="top_predictor")
    for trait, chrom, cm in (("Biochem.ALP", "4", 85.8), ("Biochem.HDL", "1", 89.7)):
        assert len(loci.filter(abs(pl.col("cm") - cm) < 3, response=trait, chrom=chrom))


def test_diabetes_families_with_parents_numbered_within_them(shared_data, tmp_path):
    source = shared_data / "family_t1d_sibpairs"
    pedigree = read_pedigree(Source(path=source / "pedigree.tsv"))
    assert (len(pedigree.samples), len(set(pedigree.family))) == (3017, 756)
    family_of = dict(zip(pedigree.samples, pedigree.family, strict=True))
    children = pedigree.father != ""
    listed = np.isin(pedigree.father, pedigree.samples)
    assert listed.sum() > 0.95 * children.sum()
    assert [family_of[item] for item in pedigree.father[listed]] == pedigree.family[listed].tolist()

    noise = np.random.default_rng(0).normal(size=(2, 3017))
    write_matrix(tmp_path / "Y.tsv", pedigree.samples, np.array(["a", "b"]), noise)
    data = {"predictors": f"{source}/X.tsv", "responses": "Y.tsv", "pedigree": str(pedigree.path)}
    write_config(tmp_path, {"model": "family", "data": data}, "Diabetes")
    sibships = build_problem(api.load_spec(tmp_path / "config.yaml")).sibships
    assert np.median(np.bincount(sibships.sibship_index)) == 2
    assert 0.97 < sibships.sharing.mean() < 1.05
