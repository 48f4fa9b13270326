"""Who owns a path, by a CODEOWNERS file as GitHub reads it."""

import re
from collections.abc import Callable
from contextlib import suppress

from wcmatch import glob

from fanboard.runner.workspace.git import Git, GitError
from fanboard_domain.errors import Invalid

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
_WORDS = re.compile(r"(?:\\.|\S)+")
UNOWNED = "unowned"


async def owners_at(git: Git, commit: str) -> Callable[[str], str]:
    for place in _PLACES:
        with suppress(GitError):
            return read_owners(await git("cat-file", "blob", f"{commit}:{place}"))
    raise Invalid(f"--by owners needs one of {', '.join(_PLACES)}. Try --by folder.")


def read_owners(text: str) -> Callable[[str], str]:
    """The last line that matches a path counts, even if it names no one."""
    rules = []
    for line in text.removeprefix("\ufeff").splitlines():
        if words := _WORDS.findall(re.sub(r"(^|\s)#.*", "", line)):
            rules.append((glob.compile(_globs(words[0]), flags=_FLAGS).match, " ".join(words[1:]) or UNOWNED))
    return lambda path: next((owners for matches, owners in reversed(rules) if matches(path)), UNOWNED)


def _globs(pattern: str) -> list[str]:
    """A folder covers all that is in it, but `docs/*` only that folder's own files."""
    name = pattern.strip("/")
    name = name if "/" in pattern.rstrip("/") else f"**/{name}"
    return [name] * (not pattern.endswith("/")) + [f"{name}/**"] * (not pattern.endswith("/*"))
