"""Stored results as figures and findings. Every statistic and alarm threshold on them is here.

Each subject's module takes an `AuditedRun`, and holds that subject's figures and its checks.
"""
