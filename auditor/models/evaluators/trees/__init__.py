"""Tree ensembles, scored on rows of codes by compiled loops.

`readers/` brings each library's trees into the one form of `ensemble.py`. `binning.py` restates
their splits in terms of the bins that `bins.py` puts codes in. `masks.py` and `walks.py` are two
ways to find a row's leaves, and `sums.py` takes the cheaper. `proxy.py` puts the result inside
whatever wraps the model's trees, and `evaluator.py` turns its scores into decisions.
"""
