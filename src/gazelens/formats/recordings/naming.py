"""What the name of a column suggests about it, where it is none of the usual names.

A name only ever suggests. It breaks a tie between columns that fit the data equally, or it gives a
first guess that the checks of an import then test.
"""

import re

from gazelens.formats.roles import plain_column

_ID = "(?:id|no|nr|num|number|nummer|n|code|name|label|idx|index|file|key)?"
_WORD = "(?:word|wort|woord|mot|palabra|token|ia|aoi|roi|region|w)"
_PATTERNS = {
    "reader": "(?:subj(?:ect)?|sub|sbj|suj(?:et|eto)|participante?|ppt|ppn|pp|pid|sid|uid|vpn?|"
    "proband|versuchsperson|teilnehmer|proefpersoon|person|reader|leser|user|worker|respondent|"
    f"observer|student|child|who){_ID}|(?:part|p|s)(?:id|nr|no|code)|datafile|edffile",
    "anybody": "id|code|name|kennung|kuerzel|initials|pseudonym",
    "group": f"(?:group|gruppe|list|liste|lab|site|cohort|experiment|exp|study|batch){_ID}",
    "sitting": f"(?:session|sess|sitzung|sitting|visit|day|tag|wave|recording){_ID}",
    "block": "(?:block|part|teil|run|round|repetition|repeat|rep|pass|reading|rereading|"
    f"presentation|attempt|chapter){_ID}",
    "trial": f"(?:trial|durchgang|essai|ensayo|order|seq|sequence){_ID}|trial(?:order|count)",
    "stimulus": "(?:item|stim|stimulus|stimuli|text|texte|texto|sent|sentence|satz|zin|passage|"
    f"paragraph|story|article|doc|document|image|img|picture|media|material){_ID}",
    "part": f"(?:sent|sentence|satz|line|zeile|page|seite|screen|paragraph){_ID}(?:intext)?",
    "condition": "(?:cond|condition|bedingung|font|task|phase|type|version|correct|answer|acc|"
    f"accuracy|response|rating|score){_ID}",
    "trait": "age|alter|sex|gender|geschlecht|handedness|l1|native|proficiency",
    "time": ".*(?:time|onset|start|begin|stamp|zeit|tijd|temps|tiempo|d[ée]but|inicio|clock|"
    "elapsed).*|ts|ms",
    "end": "(?:fix|fixation|event|t|time)?(?:end|ende|fin|stop|offset)(?:time|t|ms)?",
    "duration": "(?:fix|fixation|fixations|event)?(?:dur|duration|dauer|duur|dur[ée]e|duraci[oó]n)"
    "(?:ms)?|fix(?:ation)?(?:len|length|time|ms)",
    "fixation": "fix(?:ation)?(?:id|no|nr|num|number|n|idx|index|order)",
    "word": f"{_WORD}(?:id|no|nr|num|number|nummer|n|idx|index|pos|position)(?:in(?:text|trial)|"
    "withintrial)?",
    "area": "ia|aoi|roi|region",
    "label": f"{_WORD}(?:text|string|str|form|label)?",
    "valid": r"(?:gaze|eye|sample|is)?(?:valid|validity|confidence|conf|tracked|g[üu]ltig)",
    "lost": "(?:is|in)?(?:lost|missing|invalid|blink|trackloss)",
    "total_time": f"{_WORD}?(?:total.*(?:time|dur|duration|rt)|dwell(?:time)?|readingtime|lesezeit|"
    "gesamtlesezeit|rt|tt|tvt|tfd|tdt)",
    "gaze_duration": f"{_WORD}?(?:gaze|first(?:pass|run))(?:dur|duration|time|rt)?",
    "first_fixation": f"{_WORD}?(?:first|1st)fix(?:ation)?(?:dur|duration|time)?",
    "go_past": f"{_WORD}?(?:gopast|regressionpath)(?:dur|duration|time)?|gpt",
}


def suggests(column: str, *roles: str) -> bool:
    """Whether a column's name suggests one of these roles.

    >>> suggests("vp_nr", "reader"), suggests("itemno", "stimulus"), suggests("pupil", "reader")
    (True, True, False)
    """
    name = plain_column(column)
    return any(re.fullmatch(_PATTERNS[role], name) for role in roles)
