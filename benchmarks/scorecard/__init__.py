"""How the default controller compares with tuned loops. See docs/scorecard.md."""
