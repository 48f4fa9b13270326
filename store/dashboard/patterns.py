"""A typed word as one of PostgreSQL's regular expressions, to be matched in any case."""


def pattern_of(word: str) -> str:
    """In some locales PostgreSQL folds only ASCII, so other letters are given in both cases."""
    return "".join(map(_of_char, word))


def _of_char(char: str) -> str:
    if char.isascii():
        return char if char.isalnum() else f"\\{char}"
    return f"[{''.join(each for each in (char, char.lower(), char.upper()) if len(each) == 1)}]"
