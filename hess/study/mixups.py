"""The stored result of the search for sample mix-ups, which `preprocessing/mixups.py` runs."""

from dataclasses import dataclass

from hess.core.arrays import FloatArray, StringArray
from hess.core.records import stored_as

MIXUP_ADVICE = (
    "To correct the labels, give a copy of mixups.tsv from `hess summarize` as data.sample_map"
)


@stored_as(
    condition="condition",
    eqtl_count="eqtl_count",
    samples="samples",
    best_matches="best_matches",
    lod="lod",
)
@dataclass(frozen=True)
class MixUps:
    """The suspect samples of one condition, by descending likelihood ratio."""

    condition: str
    eqtl_count: int  # 0 if there were too few strong eQTL to test the samples
    samples: StringArray
    best_matches: StringArray  # the sample whose genotypes fit best; empty if none does
    lod: FloatArray  # log10 likelihood ratio against the sample's own genotypes

    def flag_swaps(self) -> list[bool]:
        """Return whether each sample is also the best match of its own best match."""
        match_of = dict(zip(self.samples.tolist(), self.best_matches.tolist(), strict=True))
        return [match_of.get(match) == sample for sample, match in match_of.items()]
