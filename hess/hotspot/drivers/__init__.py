"""What drives each hotspot: an interval for its position, and its candidate mediators."""
