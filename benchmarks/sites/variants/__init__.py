"""Sites that differ from the ten in climate, season, sizing, mass, tariff and kind of input."""
