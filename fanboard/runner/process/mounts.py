"""What a sandboxed program sees of the file system, as arguments for bubblewrap."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from uuid import uuid4

import platformdirs

from fanboard.home import SECRET_FILES, home
from fanboard.runner.process import credentials
from fanboard.runner.process.credentials import Grant
from fanboard.runner.process.scratch import runners_folder, write_private
from fanboard.runner.process.view import View

# For each path, the arguments that mount something there.
Mounts = dict[Path, list[str | Path]]

_SETTINGS = (*credentials.REGISTRY_SETTINGS, *credentials.GIT_SETTINGS)


class Machine:
    """What a sandbox must know of this one. Finding it out takes hundreds of system calls."""

    def __init__(self) -> None:
        self.temporary_folders = {Path("/tmp").resolve(), Path(tempfile.gettempdir()).resolve()}
        self.runners_folder, self.mount_points = runners_folder(), _mount_points()
        # An agent's settings may be elsewhere, and it writes beside them.
        homes = credentials.located(["$HOME", "$CLAUDE_CONFIG_DIR", "$CODEX_HOME", "$XDG_CACHE_HOME"])
        homes -= {Path("/"), *self.temporary_folders}
        self.homes = [folder for folder in homes if homes.isdisjoint(folder.parents)]
        fanboards = [str(folder) for folder in (home(), platformdirs.user_state_path("fanboard"))]
        # Its files are named too, since the home itself may be the workspace.
        fanboards += [f"{folder}/{name}" for folder in fanboards for name in SECRET_FILES]
        self.stores = credentials.located([*credentials.STORES, *fanboards])
        self.sockets = credentials.sockets_in(self.temporary_folders)
        self.settings = credentials.located(_SETTINGS)
        # A variable such as `XDG_RUNTIME_DIR` may name a folder that holds much else.
        self.never_hidden = {Path("/"), *self.temporary_folders, *credentials.homes()}


def mount_arguments(
    machine: Machine, view: View, grant: Grant, allowed: Sequence[Path], scratch: Path
) -> list[str]:
    """Of two mounts at one path the later counts, and a deeper one lies over both.

    `scratch` is the program's own folder. Its parent is ours, for what the mounts need.
    """
    points = machine.mount_points
    outside = {path: _bound(path) for path in machine.temporary_folders} | _homes(machine, view)
    outside |= {path: _bound(path, "--ro-bind") for path in view.read_only}
    outside |= _hidden(machine, view, grant, scratch)
    outside |= {path: _bound(path) for path in credentials.located(grant.lasting)}
    if view.folder != view.checkout:  # The workspace covers them, and a mount would leave a file in it.
        outside = {path: mount for path, mount in outside.items() if not path.is_relative_to(view.checkout)}
    mounts = (
        outside | _workspace(view, scratch, points) | {path: _bound(path, "--dev-bind") for path in allowed}
    )
    shallow_first = sorted(mounts, key=lambda path: len(path.parts))
    # Without the last two, root could change the kernel's settings even with no capability.
    system = "--ro-bind / / --dev /dev --proc /proc --ro-bind /proc/sys /proc/sys"
    system += " --ro-bind-try /proc/sysrq-trigger /proc/sysrq-trigger"
    return [*system.split(), *(str(word) for path in shallow_first for word in mounts[path])]


def _bound(path: Path, how: str = "--bind") -> list[str | Path]:
    return [f"{how}-try", path, path]


def _workspace(view: View, scratch: Path, points: list[str]) -> Mounts:
    mounts: Mounts = {
        view.checkout: ["--bind" if view.is_writable else "--ro-bind", view.folder, view.checkout],
        scratch: _bound(scratch),
    }
    for link in view.borrowed:
        mounts[link] = ["--ro-bind-try", link.resolve(), link]
    for name, source in view.layers.items():
        # Kept for as long as the scratch folder, since the built-in agent starts a sandbox for each command.
        mounts |= dict(_throwaway(source, view.checkout / name, scratch.parent, points, keeps_writes=True))
    return mounts


def _homes(machine: Machine, view: View) -> Mounts:
    mounts: Mounts = {}
    for folder in machine.homes:
        layer = None if view.home_layer and view.home_layer.is_relative_to(folder) else view.home_layer
        mounts |= _throwaway(folder, folder, layer, machine.mount_points, keeps_writes=view.fills_home_layer)
    return mounts


def _throwaway(
    source: Path, target: Path, layer: Path | None, points: list[str], *, keeps_writes: bool
) -> Iterator[tuple[Path, list[str | Path]]]:
    """Show `source` with `layer` over it. Writes go to that layer if it `keeps_writes`, or to memory."""
    if any(point.startswith(f"{source}/") for point in points):
        # The kernel refuses an overlay that would uncover what a mount hides, so each part gets its own.
        yield target, ["--tmpfs", target]
        for part in source.iterdir():
            if part.is_symlink():
                yield target / part.name, ["--symlink", part.readlink(), target / part.name]
            elif os.access(part, os.X_OK) and part.is_dir():
                yield from _throwaway(part, target / part.name, layer, points, keeps_writes=keeps_writes)
            else:
                yield target / part.name, ["--ro-bind-try", part, target / part.name]
        return
    own = layer and layer / hashlib.sha256(bytes(target)).hexdigest()[:16]
    if own and keeps_writes:
        for name in "upper", "work":
            (own / name).mkdir(parents=True, exist_ok=True)
        yield target, ["--overlay-src", source, "--overlay", own / "upper", own / "work", target]
    else:
        over: list[str | Path] = ["--overlay-src", own / "upper"] if own and own.exists() else []
        yield target, ["--overlay-src", source, *over, "--tmp-overlay", target]


def _mount_points() -> list[str]:
    lines = os.fsdecode(Path("/proc/self/mountinfo").read_bytes()).split("\n")[:-1]
    return [re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), line.split()[4]) for line in lines]


def _hidden(machine: Machine, view: View, grant: Grant, scratch: Path) -> Mounts:
    own_settings = credentials.located(map(str, view.settings))
    stores = machine.stores | own_settings | credentials.located(map(str, view.hidden))
    hidden = stores - credentials.located(grant.stores) | machine.sockets | {machine.runners_folder}
    hidden -= machine.never_hidden
    covered = tuple(f"{path}/" for path in hidden if path != view.checkout)
    mounts = Mounts()
    for path in (path for path in hidden if not str(path).startswith(covered)):
        if path.is_dir():
            mounts[path] = ["--tmpfs", path]
        elif path.exists():
            text = ""
            if path in machine.settings | own_settings and path.is_file() and os.access(path, os.R_OK):
                text = credentials.without_credentials(os.fsdecode(path.read_bytes()))
            mounts[path] = ["--bind", write_private(scratch.parent / f"stand-in-{uuid4().hex}", text), path]
    return mounts
