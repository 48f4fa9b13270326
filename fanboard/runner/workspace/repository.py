"""The user's repository. The runner adds objects and refs of its own to it, and changes nothing else."""

import posixpath
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit
from uuid import uuid4

from fanboard.concurrency import Together
from fanboard.runner.workspace.git import Git, GitError
from fanboard.runner.workspace.objects import NOBODY, Objects

_NOBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in zip(("NAME", "EMAIL"), NOBODY, strict=True)
}
_LIKE_SCP = re.compile(r"(?:[^@/:]+@)?(?P<host>[^/:]+):(?!//)(?P<path>.*)")
_NAME_CHARS = 200


@dataclass(frozen=True, slots=True)
class Repository:
    """`git` runs at `top`, the root of the checkout. `common_folder` is the `.git` that worktrees share."""

    git: Git
    top: Path
    git_folder: Path
    common_folder: Path
    # Where the user stands below `top`, and so where programs start in a workspace.
    subfolder: str
    settings: Mapping[str, str]
    objects: Objects
    _deleting: Together[str] = field(default_factory=Together)

    @classmethod
    async def open(cls, folder: Path) -> Self:
        asked = ["--show-toplevel", "--git-dir", "--git-common-dir", "--show-prefix"]
        found = await Git(folder)("rev-parse", "--path-format=absolute", *asked)
        top, git_folder, common_folder, subfolder = found.split("\n")
        git = Git(Path(top))
        if not await git.succeeds("var", "GIT_AUTHOR_IDENT"):
            git = git.with_variables(**_NOBODY)
        listed = (
            setting.partition("\n")
            for setting in await Git(git.folder, settings={}).names("config", "--list")
        )
        settings = {name: value if has_value else "true" for name, has_value, value in listed}
        objects = Objects(git, Path(common_folder) / "objects")
        return cls(git, Path(top), Path(git_folder), Path(common_folder), subfolder, settings, objects)

    @classmethod
    async def around(cls, folder: Path) -> Self | None:
        with suppress(GitError):
            return await cls.open(folder)
        return None

    def is_set(self, setting: str) -> bool:
        return self.settings.get(setting, "").lower() not in ("", "false", "no", "off", "0")

    @property
    def secret_files(self) -> tuple[Path, ...]:
        """The key that signs the user's commits, if the setting names a file."""
        key = self.settings.get("user.signingkey", "")
        return (Path(key.removesuffix(".pub")).expanduser(),) if key.startswith(("/", "~/")) else ()

    async def has(self, commit: str) -> bool:
        with suppress(GitError):  # A partial clone could not fetch it.
            return await self.objects.find([commit]) != [None]
        return False

    async def commit(self, tree: str, parent: str, message: str) -> str:
        """As the user would make it."""
        signing = "--gpg-sign" if self.is_set("commit.gpgsign") else "--no-gpg-sign"
        return await self.git("commit-tree", signing, tree, "-p", parent, given=message)

    async def delete_refs(self, refs: Collection[str]) -> None:
        """Git deletes under one lock, so those that many attempts ask for at once go together."""

        async def delete(all_due: Collection[str]) -> None:
            given = "".join(f"delete {ref}\n" for ref in all_due)
            await self.git.patiently("update-ref", "--stdin", given=given, seconds=5)

        await self._deleting.do(refs, delete)

    def own_name(self) -> str:
        """What tells this clone from every other, even after its folder has moved."""
        file = self.common_folder / "fanboard-id"
        if not file.exists():
            (draft := file.with_name(f"fanboard-id.{uuid4().hex}")).write_text(f"clone {uuid4()}")
            with suppress(FileExistsError):  # Another runner was quicker.
                file.hardlink_to(draft)
            draft.unlink()
        return file.read_text().strip()

    async def shared_name(self, remote: str) -> str | None:
        """What all clones of a remote call it, whichever protocol and login they use."""
        if f"remote.{remote}.url" not in self.settings:
            return None
        url = await self.git("remote", "get-url", remote)
        if path := self._path_in(url):
            name = str(path)
        else:
            parts = urlsplit(_LIKE_SCP.sub(r"ssh://\g<host>/\g<path>", url) if "://" not in url else url)
            name = posixpath.normpath(f"{parts.hostname}/{parts.path}").lower()
        name = name.removesuffix(".git").rstrip("/")
        is_plain = len(name) <= _NAME_CHARS and name.isprintable()
        return name if is_plain else sha256(name.encode(errors="surrogateescape")).hexdigest()

    async def worktrees(self) -> list[Path]:
        listed = (await self.git("worktree", "list", "--porcelain")).split("\n")
        others = (Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree "))
        return sorted({self.top, *others})

    async def other_places(self) -> list[Path]:
        """Its other worktrees, the project that has it as a submodule, and its remotes on this machine."""
        places = list(map(str, await self.worktrees()))
        places.append(await self.git("rev-parse", "--show-superproject-working-tree"))
        places += [
            line.partition("\t")[2].rpartition(" (")[0]
            for line in (await self.git("remote", "-v")).split("\n")
        ]
        places += [url for name, url in self.settings.items() if re.fullmatch(r"submodule\..*\.url", name)]
        paths = {path for place in places if place and (path := self._path_in(place))}
        # Git also takes a remote's path with its ending left out.
        paths |= {Path(f"{path}.git") for path in paths}
        return sorted(path for path in paths if path.exists() and path != self.top)

    async def object_folders(self) -> list[Path]:
        """Its own, and those that it borrows from."""
        own = self.common_folder / "objects"
        if not (own / "info" / "alternates").exists():
            return [own]
        counted = await self.git.with_settings({"core.quotePath": "false"})("count-objects", "-v")
        return [own, *(self.top / path for path in re.findall(r"^alternate: (.*)$", counted, re.MULTILINE))]

    def _path_in(self, url: str) -> Path | None:
        if url.startswith("file://"):
            return Path(unquote(urlsplit(url).path)).resolve()
        return (
            None
            if "://" in url or _LIKE_SCP.fullmatch(url)
            else (self.top / Path(url).expanduser()).resolve()
        )
