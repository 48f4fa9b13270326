import pytest

from fanboard_domain.errors import Invalid
from fanboard_domain.redis_url import RedisUrl


def test_sentinel_url_gives_every_sentinel_and_keeps_the_rest_for_the_primary():
    url = RedisUrl.read(
        "rediss+sentinel://ann:p%40ss@a,[::1]:7,b:8/main/3?sentinel_password=s%26s&ssl_ca_certs=/ca.crt"
    )

    assert url.sentinels == (("a", 26379), ("::1", 7), ("b", 8))
    assert (url.service, url.sentinel_password, url.has_tls) == ("main", "s&s", True)
    assert url.plain == "rediss://ann:p%40ss@primary.invalid/3?ssl_ca_certs=%2Fca.crt"


@pytest.mark.parametrize("rest", ["a:1", "a:1/", "a:x/main", "a,/main", "/main", "a/main/first"])
def test_malformed_sentinel_url_is_refused_without_showing_its_password(rest):
    with pytest.raises(Invalid, match="must look like") as refusal:
        RedisUrl.read(f"redis+sentinel://:hunter2@{rest}")

    assert "hunter2" not in refusal.value.detail
