"""Set a plain language model against human reading: its attention, and its surprisal."""
