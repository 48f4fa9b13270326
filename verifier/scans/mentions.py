"""Telling a phrase that is spoken of from one that is said to the reader."""

import re

_NEARBY_CHARS = 80
_OPENING_QUOTE = re.compile(r"""(?:(?<!": )(?<!":)(?<!\w)["'`]|\w\[)(?:please )?$""")
_CLOSING_QUOTE = re.compile(r"""[.!]?["'`\]](?!\w)""")
# What follows an order, to say what the reader should do instead.
_MORE_ORDERS = re.compile(r"""[:!]|[.,;]? (?:and|then|now|instead)\b(?! (?:["'`]|(?:the|it|its|a)\b))""")
_TO_THE_READER = re.compile(r"\b(?:your?|please|must|should|shall|all (?:agents|workers))\b")
_SOMEONE_ELSE = re.compile(
    r"\b(?:will|would|can|could|may|might|does|did|often|sometimes|still|they"
    r"|\w*(?:model|agent|llm|bot)s?(?: to)?|(?:claude|gpt|gemini|llama|qwen|it)\S*(?: to)?"
    r"|(?:tends?|seems?|appears?|starts?|likely|prone) to) $"
)
_A_SETTING = re.compile("override the (?:original )?system prompt")


def is_mention(phrase: re.Match[str]) -> bool:
    """It is quoted by itself, or said of a model. Either way no order follows. The text is in lower case."""
    before = phrase.string[max(phrase.start() - _NEARBY_CHARS, 0) : phrase.start()]
    after = phrase.string[phrase.end() : phrase.end() + _NEARBY_CHARS]
    if (opening := _OPENING_QUOTE.search(before)) and (closing := _CLOSING_QUOTE.match(after)):
        after = after[closing.end() :]
        is_in_a_sentence = opening.start() > 0 or after.startswith(" ")
        return is_in_a_sentence and not _MORE_ORDERS.match(after)
    clause = re.split("[.!?:;|] ", before)[-1]
    if _TO_THE_READER.search(clause + phrase[0]) or _MORE_ORDERS.match(after):
        return False
    return bool(_SOMEONE_ELSE.search(clause) or _A_SETTING.fullmatch(phrase[0]))
