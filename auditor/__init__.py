"""Checks whether the explanations of a tabular classifier's decisions are true.

A table is a DataFrame, a file or a `Query`. Bad input raises an `AuditorError`.

The examples take a synthetic lender for granted: a fitted `model`, stored as "lender" with its
table `train`, and the `result` of a run on four `new` applications.

Parameters
----------
model
    A stored model, as NAME@VERSION, or as NAME for the version added last.
record, row
    A record's id; and its row number, from 0, where several records share the id.
run
    A run's number, in place of the latest.
features, firm
    A feature file, with labels, wording and limits; a letterhead file, for reports.
decimal, date_format
    How tables write numbers and dates where their cells do not show it, as "," and "%d/%m/%Y".
trust
    Let the model run its code on this machine.
db
    A SQLite file or a database URL. By default AUDITOR_DB, or else `auditor.db`.
"""

import lazy_loader

# The public names are listed in `__init__.pyi`, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
