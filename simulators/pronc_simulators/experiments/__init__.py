"""The experiments of both papers, from trials to a report."""
