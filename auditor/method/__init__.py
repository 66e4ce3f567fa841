"""The numerics: arrays, a predict function and a random generator in, frozen dataclasses out."""

VERSION = 2
"""Goes up when a definition changes. Runs of two versions are never resumed or compared as one."""
