"""Read users' files (recordings, texts, boxes, labels, explanations), and write tables for them."""
