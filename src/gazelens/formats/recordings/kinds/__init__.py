"""One module for each format of recording. Its `FORMAT` is found without being listed anywhere."""
