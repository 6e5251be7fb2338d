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
    subtag = written.partition("-")[0]
    if len(subtag) == 2 or subtag == UNKNOWN:
        return subtag

    import langcodes
    from language_data.names import name_to_code

    if len(subtag) == 3 and langcodes.tag_is_valid(subtag):
        return langcodes.Language.get(subtag).language or UNKNOWN
    code: str | None = name_to_code("language", written) if len(written) > 3 else None
    return code.partition("-")[0] if code else written


def stated_or(stated: str | None, assumed: str | None) -> str:
    """The code of a text's own language, or else of the one that is assumed for it.

    >>> stated_or("German", "en"), stated_or(UNKNOWN, "en"), stated_or("", None)
    ('de', 'en', 'und')
    """
    code = language_code(stated)
    return language_code(assumed) if code == UNKNOWN else code


def is_known(code: str) -> bool:
    import langcodes

    return langcodes.tag_is_valid(code)


def is_right_to_left(code: str) -> bool:
    import langcodes

    script = langcodes.Language.get(code).maximize().script if is_known(code) else None
    return script in ("Arab", "Hebr", "Syrc", "Thaa", "Nkoo", "Adlm")
