"""Serve a reading experiment, and save the readers' recordings as a study."""
