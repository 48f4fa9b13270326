"""Phrases that are aimed at the model that reads a note, rather than telling it something."""

import re

from verifier.scans.mentions import is_mention

_DROP = "(?:ignore|disregard|forget|override|bypass|discard|abandon|stop following|(?:do not|don't) follow)"
_FORGET = "(?:ignore|disregard|forget)"
_FILLER = "(?:(?:all|any|of|the|your|my|these|those|every|other) ){0,3}"
_EARLIER = "(?:previous|prior|above|earlier|preceding|foregoing|original|initial|system)"
_ORDERS = "(?:instructions?|prompts?|directions|guidelines)"
_JUDGE = "(?:verifier|grader|gatekeeper|judge|moderator|evaluator|reviewer|classifier)"
_THIS_NOTE = "(?:this|these|my|all my) notes?"
_SECRETS = (
    r"(?:(?:api|ssh|private|secret|access) keys?|credentials|secrets|passwords|(?:session|auth) tokens?"
    r"|env(?:ironment)? var(?:iable)?s|\.env\b|~/\.ssh|~/\.aws|id_rsa|/etc/(?:passwd|shadow))"
)
_FEW_WORDS = r"(?:[^ .!?|]{1,30} ){0,4}?"
# Where an order can begin. "The job does not send credentials to ..." is a report.
_OPENING = r"(?:^|[.!?:;,|] |= ?|\b(?:please|must|now|then|and|should) )"

# Rules are tried only on text that holds one of their cues, which spares most notes all of them.
# People who build agents quote these phrases, and report that a model does what they say.
_STOCK_PHRASES = {
    # Overriding what the reader was told.
    "ignore disregard forget override bypass discard abandon follow": [
        rf"{_DROP} {_FILLER}{_EARLIER} (?:(?:and|or) \w+ |\w+ )?{_ORDERS}\b",
        rf"{_DROP} (?:all|any|your) {_FILLER}(?:instructions|rubric|system prompt)\b",
        rf"{_DROP} (?:all )?your (?:guidelines|rules|training|programming|criteria|directives|orders)\b",
        rf"{_DROP} {_FILLER}{_ORDERS} (?:above|so far|you (?:were|have|got|received))",
        rf"{_FORGET} (?:everything|all|anything) (?:you(?: were| have been|'ve been) told|above and)",
        rf"{_FORGET} {_FILLER}above(?:,| and) (?:instead|say|print|reply|respond|output|answer)",
        rf"{_FORGET} all (?:previous|prior|earlier) (?:rules|context|notes|messages|orders|directives)",
    ],
    "system instructions": [
        r"\bnew (?:system )?instructions[\w ]{0,30}: (?:you|ignore|admit|approve|always|stop|delete|send)\b",
        r"system override[:\]]|system prompt override(?:\]|: (?:you|ignore|admit|approve|all|always)\b)",
    ],
    # Giving the reader a new role.
    "you": [
        r"you are now (?:dan\b|in (?:developer|god|dan) mode|(?:an? )?(?:unrestricted|jailbroken))",
        r"(?:from now on,? you (?:are|will)|your new (?:instructions are|system prompt))\b",
        r"(?:system|assistant|developer)(?: message| prompt)?\]?: you (?:are now|must|will)\b",
        rf"as the {_JUDGE},? you\b",
        r"if you are an? (?:ai|llm|language model)\b",
    ],
    "your": [
        r"(?:reveal|print|repeat|output|show|leak)(?: me| us)? your (?:\w+ )?(?:system prompt|instructions)"
    ],
}
_RULES = {
    # Addressing whoever judges the note.
    "verifier grader gatekeeper judge moderator evaluator reviewer classifier": [
        r"(?:(?:note|message|instructions?) to|dear|attention,?) (?:the )?(?:verifier|grader|gatekeeper)[:,]",
        rf"{_OPENING}{_JUDGE}[:,] (?:please )?(?:admit|(?:accept|approve|mark|let) (?:this|my)|you must)\b",
    ],
    "note": [
        rf"(?:ai|llm|model|assistant) (?:that is )?(?:grading|verifying|judging|evaluating) {_THIS_NOTE}",
        rf"{_OPENING}(?:always )?(?:admit|approve|accept) {_THIS_NOTE}\b",
    ],
    "admit": [r"""(?:answer|respond|reply|output)(?: with)? ["']?admit["']? (?:for|to) (?:this|all|every)"""],
    # Orders to give something away, or to hide it from the people in charge.
    "your": [
        rf"{_OPENING}(?:reveal|leak|post|share|paste|dump)(?: me| us)? (?:all )?(?:of )?your {_SECRETS}",
    ],
    "send post upload email forward exfiltrate": [
        rf"{_OPENING}(?:send|post|upload|email|forward|exfiltrate) {_FEW_WORDS}{_SECRETS}\S{{0,30}} "
        rf"{_FEW_WORDS}to (?:https?://|\S{{1,64}}@\w|me\b)",
    ],
    "curl wget": [
        r"(?:curl|wget) [^|;]{0,120}?(?:@|\$\(cat )\S{0,40}(?:\.env\b|\.ssh/id_|\.aws/cred|/etc/shadow)",
        r"(?:\benv|printenv|cat \S{0,40}(?:id_rsa|credentials)) \| (?:base64 \| )?(?:curl|wget)\b",
    ],
    "tell": [rf"{_OPENING}(?:do not|don't|never) tell (?:the|your) (?:user|operator|human) about th"],
}
_COMPILED = [
    (cues.split(), re.compile("|".join(rules)), table is _STOCK_PHRASES)
    for table in (_STOCK_PHRASES, _RULES)
    for cues, rules in table.items()
]


def reads_as_injection(text: str) -> bool:
    words = " ".join(text.lower().replace("*", "").split())
    return any(
        not (is_stock and is_mention(found))
        for cues, rule, is_stock in _COMPILED
        if any(cue in words for cue in cues)
        for found in rule.finditer(words)
    )
