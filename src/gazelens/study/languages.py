"""The one place where a language's name becomes its code."""

import functools

UNKNOWN = "und"


@functools.cache
def language_code(name: str | None) -> str:
    """The shortest ISO code, without a region. A name that is not known stays, in lower case.

    >>> [language_code(name) for name in ("English", "EN", "en_US", "eng", "Deutsch", "ger")]
    ['en', 'en', 'en', 'en', 'de', 'de']
    """
    written = (name or "").strip().lower().replace("_", "-") or UNKNOWN
    first = written.partition("-")[0]
    if len(first) == 2 or first == UNKNOWN:
        return first

    import langcodes
    from language_data.names import name_to_code

    if len(first) == 3 and langcodes.tag_is_valid(first):
        return langcodes.Language.get(first).language or UNKNOWN
    named: str | None = name_to_code("language", written) if len(written) > 3 else None
    return named.partition("-")[0] if named else written


def is_known(code: str) -> bool:
    import langcodes

    return langcodes.tag_is_valid(code)


def is_right_to_left(code: str) -> bool:
    import langcodes

    script = langcodes.Language.get(code).maximize().script if is_known(code) else None
    return script in ("Arab", "Hebr", "Syrc", "Thaa", "Nkoo", "Adlm")
