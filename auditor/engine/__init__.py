"""One run: plan it, scan the table, audit the sampled rows, and record the results."""
