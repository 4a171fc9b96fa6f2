"""A recording as a page, as Tacview ACMI and as CSV."""
