"""A module per file format. Each returns labelled arrays and knows no model."""
