"""One module for each format of recording.

Each defines `FORMAT`, a `RecordingFormat`, which is found without being listed anywhere. Code that
several formats share belongs in the package above.
"""
