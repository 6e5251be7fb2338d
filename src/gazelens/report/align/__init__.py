"""The report of `align`."""
