"""Development scripts. Run one from the repository root: python -m scripts.PACKAGE.MODULE."""
