"""The recipe of Brandl et al. (2024), for reproducing their paper: relative fixation duration."""

from gazelens.auditing.recipes.reading_time import ReadingTime


class Published(ReadingTime):
    """Reading time with the paper's choices, where gazelens otherwise makes safer ones.

    A webcam's samples are always merged into fixations, a word's mean leaves out the readers who
    skipped it, a word without a box scores 0, and no reader is dropped for unfit gaze.
    """

    name = "published"
    counts_skips = False
    drops_unfit = False
    scores_unboxed_words = True
    merges_webcam_samples = True
