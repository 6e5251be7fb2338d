"""One module for each format of recording. Code that several share is in the package above."""
