"""How agents say that their provider is busy, or has refused their login.

Each pattern must match from the start of one of a run's closing lines. So a limit that the agent got past, or
that a test or the model spoke of, does not count.
"""

import re

_BUSY = r"(?:429|5\d\d)\b"
# The Python libraries of OpenAI and Anthropic, and litellm, which Aider and OpenHands use.
_LIBRARY = r"(?:litellm|openai|anthropic)[\w.]*\."
# Gemini CLI and Qwen Code, and Google's libraries.
_GOOGLE = r"(?:✕ )?(?:\[API Error: |Error when talking to Gemini API|(?:google\.[\w.]+Error|_?ApiError): ).*"

_TRY_LATER = re.compile(
    "|".join(
        [
            # Claude Code.
            rf"API Error: (?:Request rejected \(429\)|{_BUSY})",
            r"API Error: 400 You have reached your specified .*usage limits",
            r"API Error: (?:Rate limit|Overloaded|Connection error|Unable to connect|Request timed out)",
            r"(?:API Error: )?(?:Credit balance is too low|Repeated 529 Overloaded errors"
            r"|Server is temporarily limiting requests|\w+ is experiencing high load"
            r"|You.ve (?:hit|reached) your [\w' ]{0,40}limit(?: for this week)?(?:$|\.| ·)"
            r"|You're out of (?:extra usage|usage credits)|Your org is out of usage"
            r"|Claude (?:AI )?usage limit reached|(?:5-hour|Weekly|Session) limit reached)",
            # Codex.
            rf"(?:ERROR: )?(?:(?:exceeded retry limit, last status:|unexpected status) {_BUSY}"
            r"|rate limit exceeded: |You.ve hit your usage limit|You hit your spend cap"
            r"|Your workspace is out of credits|Quota exceeded\. Check your plan"
            r"|Selected model is at capacity|We.re currently experiencing high demand"
            r"|stream disconnected before completion)",
            rf"{_GOOGLE}(?:RESOURCE_EXHAUSTED|UNAVAILABLE"
            rf"|(?:code|status)\W{{1,6}}{_BUSY}|(?i:quota|overloaded)|\b429\b)",
            r"(?:Terminal|Retryable)QuotaError: ",
            rf"{_LIBRARY}(?:RateLimit|InternalServer|ServiceUnavailable|Overloaded|BadGateway)Error\b",
            rf"{_LIBRARY}API(?:Status)?Error: Error code: {_BUSY}",
            r"The API provider(?: has rate limited you|'s servers are down or overloaded)",
            # OpenCode, Goose, Amp, Cursor and Copilot, and the libraries for JavaScript.
            r"(?:Error: )?AI_(?:APICall|Retry)Error: "
            r".*(?i:rate.?limit|too many requests|overloaded|quota|unavailable)",
            rf"(?:(?:Error|RateLimitError|InternalServerError|APIError): ){_BUSY}"
            r".*(?i:rate.?limit|too many requests|overloaded|quota|\"api_error\")",
            r"(?:Error: |Ran into this error: )"
            r"(?i:rate limit (?:exceeded|reached)|you.ve hit your usage limit)",
            r"(?:Error: )?Sorry, you.ve hit a rate limit",
        ]
    )
)
_BAD_LOGIN = re.compile(
    "|".join(
        [
            r"(?:Invalid API key|Not logged in|OAuth token (?:has )?(?:expired|revoked)|Login expired)"
            r"\b.*(?:/login|·)",
            r"(?:Failed to authenticate\. )?API Error: 401\b|Failed to authenticate\b.*(?:OAuth|API)",
            r"(?:ERROR: )?(?:(?:exceeded retry limit, last status:|unexpected status) 401\b"
            r"|Your access token could not be refreshed|Missing environment variable: `)",
            rf"{_GOOGLE}(?:API key not valid|API_KEY_INVALID|UNAUTHENTICATED)",
            r"Please set an Auth method in your",
            rf"{_LIBRARY}AuthenticationError\b|The API provider is not able to authenticate you",
        ]
    )
)


def says_try_later(line: str) -> bool:
    return _TRY_LATER.match(line) is not None


def says_bad_login(line: str) -> bool:
    return _BAD_LOGIN.match(line) is not None
