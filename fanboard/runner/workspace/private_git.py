"""The `.git` that programs find in a workspace. It is theirs to use, and the runner never depends on it.

It has the user's history, branches, identity and filters. It has no remote, hook or credential.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fanboard.runner.process.credentials import without_credentials
from fanboard.runner.process.scratch import remove
from fanboard.runner.workspace.git import Git, GitError
from fanboard.runner.workspace.repository import Repository

_INHERITED = re.compile(
    r"user\.(name|email)|core\.(autocrlf|eol|safecrlf|whitespace|attributesfile|excludesfile)"
    r"|(filter|diff|merge)\..*|submodule\..*\.(url|active)|transcrypt\..*|extensions\.objectformat"
)
_OWN = {
    "core.repositoryformatversion": "1",
    "core.logallrefupdates": "true",
    "core.hookspath": ".git/hooks",
    "core.splitindex": "false",
    # Or, after the runner has changed the files' times, `git status` would read every one.
    "core.trustctime": "false",
    "commit.gpgsign": "false",
    "tag.gpgsign": "false",
    "gc.auto": "0",
}
# The last two hold the keys of git-crypt and of transcrypt.
_COPIED = ("shallow", "info/attributes", "info/exclude", "git-crypt", "crypt")


@dataclass(frozen=True, slots=True)
class PrivateGit:
    """`borrowed` are links to the user's objects. A sandbox hides their real paths, and shows them there."""

    repository: Repository
    config: str
    refs: Mapping[str, str]
    borrowed: tuple[Path, ...]

    @classmethod
    async def of(cls, repository: Repository, runner_folder: Path, origin: str | None = None) -> Self:
        settings = {name: value for name, value in repository.settings.items() if _INHERITED.fullmatch(name)}
        if origin:
            fetch = "+refs/heads/*:refs/remotes/origin/*"
            settings |= {"remote.origin.url": origin, "remote.origin.fetch": fetch}
        config = "".join(_setting(name, value) for name, value in (settings | _OWN).items())
        kinds = ["refs/heads", "refs/tags", "refs/remotes"]
        listed = await repository.git("for-each-ref", "--format=%(refname) %(objectname)", *kinds)
        refs = {
            name: commit for name, _, commit in (line.partition(" ") for line in listed.split("\n")) if name
        }
        borrowed = []
        for objects in await repository.object_folders():
            # Git LFS looks for its files beside the objects.
            beside = runner_folder / "borrowed" / hashlib.sha256(bytes(objects)).hexdigest()[:16]
            beside.mkdir(parents=True, exist_ok=True)
            for name, target in {"objects": objects, "lfs": objects.with_name("lfs")}.items():
                with suppress(FileExistsError):
                    (beside / name).symlink_to(target)
                borrowed.append(beside / name)
        return cls(repository, config, refs, tuple(borrowed))

    def write(self, top: Path, head: str, index: Path, branch: str | None, excluded: Sequence[str]) -> None:
        folder, repository = top / ".git", self.repository
        for name in "objects/info", "refs/heads", "info", "hooks":
            (folder / name).mkdir(parents=True)
        for name in _COPIED:
            places = (place / name for place in (repository.git_folder, repository.common_folder))
            if source := next((path for path in places if path.exists()), None):
                (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)
        shutil.copy2(index, folder / "index")
        refs = {**self.refs, f"refs/heads/{branch}": head} if branch else self.refs
        texts = {
            "config": self.config,
            "HEAD": f"ref: refs/heads/{branch}\n" if branch else f"{head}\n",
            "packed-refs": "".join(f"{commit} {name}\n" for name, commit in refs.items()),
            "objects/info/alternates": "".join(f"{link}\n" for link in self.borrowed[::2]),
            "info/exclude": "".join("\n/" + re.sub(r"([*?\[\\ ])", r"\\\1", path) for path in excluded)
            + "\n",
        }
        for name, text in texts.items():
            with (folder / name).open("ab") as file:
                file.write(os.fsencode(text))

    async def paths_set_aside(self, used: Path) -> list[str]:
        """Those that a program changed in a stash, or on a branch that it then left. `used` is its `.git`."""
        if not (used / "logs").is_dir():
            return []
        # With our settings back in place, reading it runs nothing of the program's.
        for name in "config", "commondir", "config.worktree":
            remove(used / name)
        (used / "config").write_bytes(os.fsencode(self.config))
        git = Git(used, {"GIT_DIR": str(used)}).with_settings(
            {"core.bare": "true", "log.showSignature": "false"}
        )
        known = "".join(f"^{commit}\n" for commit in set(self.refs.values()))
        try:
            asked = [
                "--ignore-missing",
                "--format=",
                "--name-only",
                "--no-renames",
                "--diff-merges=first-parent",
            ]
            found = await git.names(
                "log", *asked, "--branches", "refs/stash", "^HEAD", "--stdin", given=known
            )
        except GitError:  # It has wrecked its repository, so its files are all that there is.
            return []
        return sorted(set(found) - {""})


def _setting(name: str, value: str) -> str:
    section, _, rest = name.partition(".")
    subsection, _, key = rest.rpartition(".")
    heading = f"{section} {_quoted(subsection)}" if subsection else section
    return f"[{heading}]\n\t{key} = {_quoted(without_credentials(value) if key == 'url' else value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
