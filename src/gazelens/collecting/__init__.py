"""Serve a reading experiment, and make a study of the gaze that comes back."""
