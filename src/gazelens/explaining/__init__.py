"""Explain a model's prediction on an item, as a score for each word."""
