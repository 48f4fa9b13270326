"""Where the commits of submodules come from: the user's own copy of each, or else its URL."""

import asyncio
import hashlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fanboard.runner.workspace.git import Git, GitError
from fanboard.runner.workspace.private_git import PrivateGit
from fanboard.runner.workspace.repository import Repository

_FETCH = ["fetch", "--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules", "--no-write-fetch-head"]
# An agent may have written the URL, and must not get to use the user's logins that way.
_NO_LOGIN = {
    "credential.helper": "",
    "http.extraHeader": "",
    "core.askPass": "",
    "protocol.ssh.allow": "never",
}


@dataclass(frozen=True, slots=True)
class Declared:
    """An entry of `.gitmodules`."""

    name: str
    url: str
    is_skipped: bool


async def declared_in(top: Path) -> dict[str, Declared]:
    """By path."""
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    if (top / ".gitmodules").is_file():
        with suppress(GitError):
            for setting in await Git(Path("/")).names("config", f"--file={top / '.gitmodules'}", "--list"):
                key, _, value = setting.partition("\n")
                name, _, member = key.removeprefix("submodule.").rpartition(".")
                entries[name][member] = value
    return {
        entry["path"].rstrip("/"): Declared(name, entry.get("url", ""), entry.get("update") == "none")
        for name, entry in entries.items()
        if "path" in entry
    }


class Submodules:
    """Each commit is looked for once by a runner."""

    def __init__(self, runner_folder: Path) -> None:
        self._folder = runner_folder
        self._sources: dict[Path, PrivateGit] = {}
        self._found: dict[tuple[Path, str, str, Declared | None], PrivateGit | None] = {}
        self._one_at_a_time = asyncio.Lock()

    async def source(
        self, parent: Repository, path: str, commit: str, declared: Declared | None
    ) -> PrivateGit | None:
        """None if the commit cannot be had."""
        async with self._one_at_a_time:
            if (key := (parent.top, path, commit, declared)) not in self._found:
                self._found[key] = await self._find(parent, path, commit, declared)
            return self._found[key]

    async def _find(
        self, parent: Repository, path: str, commit: str, declared: Declared | None
    ) -> PrivateGit | None:
        url = _whole_url(parent, declared) if declared else ""
        if (parent.top / path / ".git").exists():
            users = await self._source_at(parent.top / path, url)
            if await users.repository.has(commit):
                return users
        if not (url and declared) or declared.is_skipped:
            return None
        if not (folder := self._folder / "modules" / hashlib.sha256(url.encode()).hexdigest()[:16]).exists():
            await Git(self._folder)("init", "--quiet", str(folder))
        fetched = await self._source_at(folder, url)
        git = fetched.repository.git.with_variables(GIT_PROTOCOL_FROM_USER="0")
        if url not in {_whole_url(parent, known) for known in (await declared_in(parent.top)).values()}:
            git = git.with_settings(_NO_LOGIN).with_variables(HOME=str(self._folder))
        # Not every server gives a commit by its id.
        if not await git.succeeds(*_FETCH, "--depth=1", "--", url, commit):
            await git.succeeds(*_FETCH, "--", url, "+refs/heads/*:refs/remotes/origin/*")
        return fetched if await fetched.repository.has(commit) else None

    async def _source_at(self, top: Path, url: str) -> PrivateGit:
        if top not in self._sources:
            self._sources[top] = await PrivateGit.of(await Repository.open(top), self._folder, url)
        return self._sources[top]


def _whole_url(parent: Repository, declared: Declared) -> str:
    """A relative one starts at the URL of the parent's own origin."""
    url = declared.url
    if not url.startswith(("./", "../")):
        return url
    start = parent.settings.get("remote.origin.url", str(parent.top)).rstrip("/")
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            start = start[: max(start.rfind("/"), start.rfind(":") + 1)]
    return start + url if start.endswith(":") else f"{start}/{url}"
