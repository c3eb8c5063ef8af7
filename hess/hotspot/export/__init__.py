"""The files of `hess export`, in the formats of other tools."""
