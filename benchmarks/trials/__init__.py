"""How often a trial's interval holds the true saving, which paired runs give."""
