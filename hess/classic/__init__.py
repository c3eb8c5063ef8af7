"""The original HESS program's flags and files, as a translation onto the run spec."""
