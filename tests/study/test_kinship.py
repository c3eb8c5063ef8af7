import numpy as np
import pytest

from hess.core.errors import InputError
from hess.hotspot.preprocessing import prepare_design
from hess.spec.hotspot import HotspotData, Prior
from hess.study.assemble import assemble_study
from tests.study.files import ToyStudy, write_rows, write_table

FAMILIES = np.arange(30) % 5
KINSHIP = 0.25 * (FAMILIES[:, None] == FAMILIES) + 0.25 * np.eye(30)


def assemble_with_kinship(toy, path, **keys):
    return assemble_study(HotspotData(**toy.write_data(kinship=path, **keys)))


@pytest.mark.parametrize("layout", ["named", "reordered", "header", "unnamed", "extra"])
def test_every_layout_gives_the_same_kinship(tmp_path, layout):
    toy, path = ToyStudy(tmp_path), tmp_path / "K.txt"
    names, order = np.array(toy.samples), np.random.default_rng(1).permutation(30)
    if layout == "named":
        write_table(path, KINSHIP, names, names, separator=",")
    elif layout == "reordered":
        write_table(path, KINSHIP[order][:, ::-1], names[order], names[::-1])
    elif layout == "header":
        write_rows(path, [names[order], *KINSHIP[np.ix_(order, order)]])
    elif layout == "unnamed":
        write_rows(path, KINSHIP)
    else:
        write_table(path, np.pad(KINSHIP, (1, 0)), ["other", *names], ["other", *names])
    loadings = assemble_with_kinship(toy, path).kinship_loadings
    centered = (FAMILIES[:, None] == FAMILIES) - 1 / 5
    assert len(loadings) == 4
    assert np.allclose(loadings.T @ loadings, centered * 29 / (29 + 24))


def test_the_given_kinship_sets_the_polygenic_term(tmp_path):
    toy = ToyStudy(tmp_path)
    toy.Y += 3 * FAMILIES[:, None]
    study = assemble_with_kinship(toy, write_rows(tmp_path / "K.txt", KINSHIP))
    assert prepare_design(study, Prior(effects="mixture"))[1].polygenic.variance_ratios.min() > 1


@pytest.mark.parametrize(
    ("values", "is_named", "message"),
    [
        (KINSHIP[:, :20], True, "must be square, but it has 30 rows and 20 columns"),
        (KINSHIP[:20, :20], True, "lacks 10 of the analysed samples, such as s21"),
        (KINSHIP[:20, :20], False, "20 rows without sample names, but X.tsv has 30"),
        (np.tril(KINSHIP), True, "must be symmetric and complete"),
        (np.where(KINSHIP, KINSHIP, np.nan), True, "must be symmetric and complete"),
        (0.5 - KINSHIP, True, "Convert distances"),
    ],
)
def test_a_bad_kinship_is_refused(tmp_path, values, is_named, message):
    toy, path = ToyStudy(tmp_path), tmp_path / "K.txt"
    if is_named:
        write_table(path, values, toy.samples[: len(values)], toy.samples[: values.shape[1]])
    else:
        write_rows(path, values)
    with pytest.raises(InputError, match=message):
        assemble_with_kinship(toy, path)
