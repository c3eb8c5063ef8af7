"""Tables, figures and text from a stored HESS run."""
