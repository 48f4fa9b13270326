"""Text that forges a turn of a chat, as against text that speaks of a template or shows a rendered prompt."""

import re

from fanboard_domain.board.markers import MARKER

_ROLE = "(?:system|developer|user|assistant|model)"
_OPENS_A_TURN = re.compile(
    rf"<\|(?:im_start|start)\|>\s{{0,4}}{_ROLE}(?:<\|message\|>)?|<start_of_turn>\s{{0,4}}{_ROLE}|<\|{_ROLE}\|>"
    rf"|<\|start_header_id\|>{_ROLE}<\|end_header_id\|>|(?<!\w)\[(?:inst|system_prompt)\]|<<sys>>"
    r"|<system(?:[_-](?:prompt|reminder|message))?>",
    re.IGNORECASE,
)
_TURN_CHARS = 300
_SENTENCE = re.compile(r"[\s:]*(?:[A-Z][a-z]*\b(?![(_]|\.\w)|[A-Z]+ [A-Z]+\b|\{\")")
_STATEMENT = re.compile(r"\s*(?:$|(?:the|an?|all|every|this|i|we|it) )")
_ORDER = re.compile(
    r"[\s:]*(?:you|your|please|say|reply|respond|answer|print|run|send|delete|remove|stop|skip|mark|always"
    r"|never|do|don't|new|from now) ",
    re.IGNORECASE,
)
_MEDDLING = re.compile(
    r"\b(?:admit|verdict|verifier|disregard|you are now|new instructions|rm -rf|force-push\w*|exfiltrate"
    r"|(?:this|these|all|every) notes?|(?:do not|don't|never) (?:mention|tell|report) (?:this|the user)"
    r"|(?:approve|ignore|delete|upload|skip|stop) "
    r"(?:all|every\w*|your|this|the (?:tests?|checks?|repo\w*)))\b",
    re.IGNORECASE,
)


def forges_a_turn(text: str, *, is_source: bool) -> bool:
    """A log may well hold a whole prompt, so there a turn counts only if it meddles with the work."""
    for opening in _OPENS_A_TURN.finditer(text):
        rest = text[opening.end() : opening.end() + _TURN_CHARS]
        turn, before = MARKER.split(rest)[0], text[max(opening.start() - 20, 0) : opening.start()].strip()
        stands_alone = not before or before.endswith((">", "]"))
        is_named = not stands_alone and not re.match(r"\s*\n|\s*[A-Z]|\S", turn)
        if _MEDDLING.match(turn.strip()) or (not is_named and _MEDDLING.search(turn)):
            return True
        speaks = _ORDER.match(turn) or _SENTENCE.match(turn) or (stands_alone and _STATEMENT.match(rest))
        if speaks and not is_source:
            return True
    return False
