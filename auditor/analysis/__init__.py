"""Stored results as figures and findings. Every statistic and alarm threshold on them is here."""
