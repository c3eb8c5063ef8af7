"""Tables, figures and the HTML page on disk."""
