"""Test each reading of a file against what must be true of reading, before anything is stored.

A wrong guess about a file's layout breaks one of these. Where exactly one change makes it true,
that change is made and goes into the receipt. Otherwise the import is refused, with the flags
that would settle it.

| Must be true | Module |
|---|---|
| Rows and messages that mark other phases than reading are heeded | `phases` |
| Fixations last a usual time, and samples come at a steady and usual rate | `units` |
| A trial has each word and each moment once, and a reader reads a text about once | `structure` |
| Trials name the texts that were given | `stimuli` |
| Gaze does not freeze on exactly one position | `frozen` |
| Every row is in the study or in the receipt, and the file goes on to its end | `completeness` |
| Gaze falls on the text, in the order of its words | `positions` |
| A trial's number stands for a text only if the data bear that out | `trial_numbers` |
| The numbers of words fit their text | `word_numbers` |
| The reading does not lie outside the time in which the text showed | `onsets` |

The first six need only the file, and `stage.read_checked` runs them. The others also need texts
and boxes, which may come later, so `linked.check_linked` runs them when a trial gets its text.
"""
