"""How decisions differ between groups, and where a difference comes from."""
