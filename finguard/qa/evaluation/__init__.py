"""Evaluate question answering on judged queries."""
