"""The experiments of both papers, from cases to a report."""
