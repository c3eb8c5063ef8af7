"""The mixture likelihood: cis prior, effect sizes and condition patterns. See docs/model.md."""
