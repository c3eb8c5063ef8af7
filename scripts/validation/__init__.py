"""Statistical validation studies; docs/validation.md has their results."""
