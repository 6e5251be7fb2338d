"""Compare a language model's attention and surprisal with human reading times."""
