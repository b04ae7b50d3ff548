"""What a trial measured. No model of the plant enters a figure.

steps -> `tally` (sums for each turn) -> `spoilage` -> `estimate` -> `account`
"""
