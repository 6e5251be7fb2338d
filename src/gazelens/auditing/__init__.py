"""The audit: gaze, rationales, controls and explanations, compared and reported."""
