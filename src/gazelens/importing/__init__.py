"""Import a user's recordings into a study, and export a study as tables."""
