"""Encrypting the secrets that an operator gives for a tenant, and that the service must read back."""

import base64
import hashlib
from typing import TYPE_CHECKING

from pydantic import SecretStr

from fanboard_domain.errors import Invalid, Unavailable

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

# An encrypted secret stays in the same column, so that no copy in the clear is left behind.
_MARK = "fernet:"


def is_encrypted(stored: object) -> bool:
    return isinstance(stored, str) and stored.startswith(_MARK)


def encrypt(secret: str, keys: SecretStr | None) -> str:
    """`keys` is FANBOARD_ENCRYPTION_KEY, whose first key encrypts. No secret is stored without it."""
    if not keys:
        raise Invalid(
            "Provider keys, model options and webhook secrets are stored only encrypted. Make a key with "
            "`openssl rand -hex 24`, and set it as FANBOARD_ENCRYPTION_KEY here and for every queue worker."
        )
    return _MARK + _cipher(keys).encrypt(secret.encode()).decode()


def decrypt(stored: str, keys: SecretStr | None) -> str:
    """Any of the keys will do. A secret that was stored in the clear needs none."""
    if not is_encrypted(stored):
        return stored
    from cryptography.fernet import InvalidToken

    try:
        if keys:
            return _cipher(keys).decrypt(stored.removeprefix(_MARK)).decode()
    except InvalidToken:
        pass
    fault = "is not its key" if keys else "is not set"
    raise Unavailable(
        f"A secret of this tenant is encrypted, and FANBOARD_ENCRYPTION_KEY {fault}. "
        "The operator must set that key, or give the secret again."
    )


def _cipher(keys: SecretStr) -> "MultiFernet":
    """The keys are random, so a fast hash is enough to give them the size that Fernet wants."""
    from cryptography.fernet import Fernet, MultiFernet

    digests = (hashlib.sha256(key.encode()).digest() for key in keys.get_secret_value().split(","))
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])
