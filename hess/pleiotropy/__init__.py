"""The pleiotropy model: sparse group multi-task logistic regression (Sutton et al. 2022)."""
