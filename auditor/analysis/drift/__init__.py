"""Change since a baseline run: what is measured, what has moved, and the findings on it."""
