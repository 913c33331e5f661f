"""Evaluate categorization on held-out transactions."""
