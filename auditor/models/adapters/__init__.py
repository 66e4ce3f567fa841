"""One adapter for each format in which a model is deployed."""
