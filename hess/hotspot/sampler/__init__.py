"""The compiled HESS sampler. docs/sampler.md explains the moves; `state.pxd` the data layout."""
