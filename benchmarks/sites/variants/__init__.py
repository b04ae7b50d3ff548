"""Sites that differ from the main ones in climate, season, size, mass, tariff and input."""
