"""Check that a file, as it was parsed, is possible as reading, before anything is stored.

A wrong guess about a file's layout breaks one of the rules below. If exactly one change fixes the
problem, that change is made and is listed in the receipt. Otherwise the import is refused, and the
error names the flags that would settle the question.

| Must be true | Module |
|---|---|
| Rows and messages that mark other phases than reading are respected | `phases` |
| Fixations last a usual time, and samples come at a steady and usual rate | `units` |
| A trial has each word and each moment once, and a reader reads a text about once | `structure` |
| Trials name the texts that were given | `stimuli` |
| Gaze does not freeze on exactly one position | `frozen` |
| Every row is in the study or in the receipt, and the file goes on to its end | `completeness` |
| Gaze falls on the text, in the order of its words | `positions` |
| A trial's number identifies its text only if the gaze confirms that | `trial_numbers` |
| The numbers of words fit their text | `word_numbers` |
| The reading does not lie outside the time in which the text was on the screen | `onsets` |

The first six need only the file, and `stage.read_checked` runs them. The others also need texts
and boxes, which may come later, so `linked.check_linked` runs them when a trial gets its text.
"""
