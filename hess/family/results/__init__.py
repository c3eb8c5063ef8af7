"""Tables and figures from a stored run of the family model."""
