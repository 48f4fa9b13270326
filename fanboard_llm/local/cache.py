"""Where a local model's files are, in the user's cache folder."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import platformdirs

PREFIX = "local/"
QUANTISATION = "Q4K"


@dataclass(frozen=True, slots=True)
class LocalModel:
    source: str
    """A hub name, or the absolute path of a folder."""
    key: str
    cache: Path

    @classmethod
    def named(cls, name: str) -> "LocalModel":
        """A folder is known by its files too, so one that changes is quantised again."""
        source = name.removeprefix(PREFIX)
        identity: list[object] = [QUANTISATION, source]
        if source and (folder := Path(source).expanduser()).is_dir():
            source = str(folder.resolve())
            files = {file.name: file.stat() for file in sorted(folder.glob("*.safetensors"))}
            identity = [QUANTISATION, source, *((n, s.st_size, s.st_mtime_ns) for n, s in files.items())]
        key = hashlib.blake2b(repr(identity).encode(), digest_size=5).hexdigest()
        return cls(source, key, platformdirs.user_cache_path("fanboard"))

    @property
    def name(self) -> str:
        return PREFIX + self.source

    @property
    def is_folder(self) -> bool:
        return Path(self.source).is_absolute()

    @property
    def weights(self) -> Path:
        """The quantised model. The folder exists only when it is whole."""
        title = re.sub(r"[^\w.-]", "-", Path(self.source).name)
        return self.cache / "models" / f"{title}-{self.key}"

    @property
    def socket(self) -> Path:
        """Short, because the path of a socket holds about 100 bytes."""
        return self.cache / "run" / self.key

    @property
    def log(self) -> Path:
        return self.socket.with_suffix(".log")
