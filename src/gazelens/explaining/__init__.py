"""A model and an item to word scores."""
