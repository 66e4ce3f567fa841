"""Fast, exact stand-ins for a model, on rows of codes."""
