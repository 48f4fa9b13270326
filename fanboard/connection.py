"""How to reach a local stack."""

from fanboard_domain.models import BaseModel


class Connection(BaseModel):
    """The content of `connection.json`."""

    url: str
    api_key: str
