"""The URL of Redis: a server's own, or that of the Sentinels which know the primary."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from fanboard_domain.errors import Invalid

_SENTINEL = "+sentinel"
_SENTINEL_PORT = 26379
_NO_HOST = "primary.invalid"


@dataclass(frozen=True, slots=True, repr=False)
class RedisUrl:
    """With `sentinels`, the host in `plain` is not used: they are asked for the primary named `service`."""

    plain: str
    sentinels: tuple[tuple[str, int], ...] = ()
    service: str = ""
    sentinel_password: str | None = None

    @property
    def has_tls(self) -> bool:
        return self.plain.startswith("rediss:")

    def each_sentinel(self) -> list[str]:
        """As Celery names them: each with the primary's login and database."""
        plain = urlsplit(self.plain)
        login = plain.netloc.removesuffix(_NO_HOST)
        hosts = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.sentinels)
        return [f"sentinel://{login}{host}{plain.path}" for host in hosts]

    @classmethod
    def read(cls, url: str) -> Self:
        if url.startswith(("redis://", "rediss://")):
            return cls(url)
        if not url.startswith((f"redis{_SENTINEL}://", f"rediss{_SENTINEL}://")):
            raise Invalid(
                "FANBOARD_REDIS_URL must start with redis:// or, for TLS, rediss://. "
                "For Sentinel it starts with redis+sentinel:// or rediss+sentinel://."
            )
        try:
            return cls._of_sentinels(url)
        except ValueError:
            raise Invalid(
                "For Sentinel, FANBOARD_REDIS_URL must look like "
                "redis+sentinel://:password@host1:26379,host2:26379/SERVICE/0."
            ) from None

    @classmethod
    def _of_sentinels(cls, url: str) -> Self:
        scheme, _, rest = url.partition(f"{_SENTINEL}://")
        authority, _, rest = rest.partition("/")
        login, at, hosts = authority.rpartition("@")
        path, _, query = rest.partition("?")
        service, _, database = path.partition("/")
        addresses = [urlsplit(f"//{host.strip()}") for host in hosts.split(",")]
        if not (service and all(address.hostname for address in addresses)):
            raise ValueError
        options = dict(parse_qsl(query))
        password = options.pop("sentinel_password", None)
        plain = f"{scheme}://{login}{at}{_NO_HOST}/{int(database or 0)}?{urlencode(options)}"
        sentinels = tuple((address.hostname or "", address.port or _SENTINEL_PORT) for address in addresses)
        return cls(plain.rstrip("?"), sentinels, unquote(service), password)
