"""Reference games in people's own words."""
