"""Every setting of the service, and the variable that gives it. A variable set to nothing counts as unset."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import (
    AliasChoices,
    AliasGenerator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
)

from fanboard_domain.board.policy import BoardMode
from fanboard_domain.board.verdicts import SMALL_GATE, SummaryModel, require_supported
from fanboard_domain.errors import Invalid
from fanboard_domain.model_options import read_options
from fanboard_domain.redis_url import RedisUrl


def _named(*prefixes: str) -> ConfigDict:
    def aliases(name: str) -> AliasChoices:
        return AliasChoices(*(prefix + name.upper() for prefix in prefixes))

    return ConfigDict(
        alias_generator=AliasGenerator(validation_alias=aliases),
        frozen=True,
        use_attribute_docstrings=True,
        validate_default=True,
    )


def _encryption_keys(typed: str) -> str:
    keys = [key.strip() for key in typed.split(",")]
    if min(map(len, keys)) < 32:
        raise ValueError("each key must have 32 characters or more. `openssl rand -hex 24` makes one")
    return ",".join(keys)


def _token(typed: str) -> str:
    if len(typed.split()) != 1 or not typed.isascii():
        raise ValueError("must be one word of ASCII. `openssl rand -hex 24` makes one")
    return typed.strip()


class BoardSettings(BaseModel):
    """How a board behaves. Where both prefixes are set, FANBOARD_BOARD_ wins."""

    model_config = _named("FANBOARD_BOARD_", "SUROGATES_BOARD_")

    snapshot_window_tokens: PositiveInt = 600
    """Size of the join snapshot. A token is four characters."""
    delta_max_chars: PositiveInt = 1200
    """Size of one delta. It always holds at least one change."""
    read_tool_window_tokens: PositiveInt = 1500
    """Size of one page of `read_board`. It always holds at least one note."""
    claim_ttl_seconds: Annotated[int, Field(ge=1, le=86_400)] = 300
    """Life of a claim whose writer gives no `ttl_seconds`."""
    max_active_claims_per_writer: PositiveInt = 2
    """Claims that one member may hold at once."""
    max_notes_per_group: PositiveInt = 300
    """Active notes on a fixed board, beyond which it admits only RESULTs. A rolling board's working set."""
    mode: Annotated[BoardMode, BeforeValidator(str.lower)] = BoardMode.FIXED
    """`fixed` or `rolling`, for a root session that does not say."""
    max_rolling_notes: PositiveInt = 100_000
    """Active notes on a rolling board, beyond which it admits only CLAIMs."""
    topic_retention_days: Annotated[float, Field(ge=0, le=36_500)] = 90
    """How long a topic keeps a note, with its evidence."""
    purge_after_days: Annotated[float, Field(ge=0, le=36_500)] = 7
    """How long dead notes, ended fan-outs' boards and request records are kept."""


class Settings(BaseModel):
    """Where the servers and the model are, and the service's limits."""

    model_config = _named("FANBOARD_")

    database_url: SecretStr | None = None
    """PostgreSQL, as `postgresql://user:password@host/database`."""
    redis_url: SecretStr | None = None
    """`redis://:password@host/0`, `rediss://` for TLS, or [Sentinels](../operating/deployment.md#redis)."""
    summary_model: str | None = None
    """The litellm model that verifies notes for tenants without their own."""
    summary_api_base: str | None = None
    """That model's endpoint."""
    summary_api_key: SecretStr | None = None
    """That model's key. It is never sent to a tenant's own endpoint."""
    summary_options: SecretStr | None = None
    """That model's [options](../guides/verifier.md#model-options), as a JSON object."""
    round_model: str | None = None
    """The litellm model that [judges rounds](../guides/missions.md#who-judges-a-round) for the small gate."""
    encryption_key: Annotated[SecretStr, BeforeValidator(_encryption_keys)] | None = None
    """[Encrypts provider keys](../operating/security.md#provider-keys). Older keys follow, after commas."""
    metrics_token: Annotated[SecretStr, BeforeValidator(_token)] | None = None
    """The bearer token for `/metrics`. Unset, that is open and names no tenant."""
    database_pool_size: PositiveInt = 8
    """Database connections of one process, at most."""
    mutation_timeout_seconds: PositiveFloat = 10
    """How long the API waits for a worker before it answers 503."""
    verify_timeout_seconds: PositiveFloat | None = None
    """How long a note may wait for its verdict: 20, or 120 when the default model is the small gate."""
    model_slots: PositiveInt = 64
    """Calls that one worker has at the model at once for one tenant's notes."""
    sweep_interval_seconds: PositiveFloat = 300
    """How often beat starts the sweeper."""
    max_spawns_per_tree: PositiveInt | None = None
    """The tasks of one fan-out, not counting retries: 20,000 for a job, and else 2,000."""
    max_leases_per_tree: PositiveInt = 64
    """Attempts of one fan-out that runners may hold at once."""
    max_requests_per_second: PositiveInt = 1000
    """Requests of one credential that one API process takes a second."""
    max_pending_requests: PositiveInt = 1024
    """[Work](limits.md#rate-and-load) of one tenant and kind that one API holds before it refuses more."""
    mcp_origins: str = ""
    """Origins of web pages that may call `/mcp`, with commas between, besides its own and loopback's."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"
    """At `info` there is a line for every request."""

    board: BoardSettings = Field(default_factory=BoardSettings, validation_alias="board")

    @classmethod
    def read(cls, variables: Mapping[str, str]) -> Self:
        """`variables` are a process's environment. A file of them may have left a space or a CR on each."""
        given = {name: value.strip() for name, value in variables.items() if value.strip()}
        try:
            return cls.model_validate({**given, "board": BoardSettings.model_validate(given)})
        except ValidationError as error:
            raise Invalid(f"Bad setting. {Invalid.from_validation(error)}") from None

    @property
    def default_model(self) -> SummaryModel | None:
        if self.summary_model is None:
            return None
        options = self.summary_options.get_secret_value() if self.summary_options else "{}"
        return SummaryModel(
            name=self.summary_model,
            api_base=self.summary_api_base,
            api_key=self.summary_api_key,
            options=read_options(options, "FANBOARD_SUMMARY_OPTIONS"),
        )

    @property
    def verify_seconds(self) -> float:
        model = self.default_model
        return self.verify_timeout_seconds or (120 if model and model.is_small_gate else 20)

    def require_database_url(self) -> str:
        return _required(self.database_url, "FANBOARD_DATABASE_URL")

    def require_redis_url(self) -> str:
        url = _required(self.redis_url, "FANBOARD_REDIS_URL")
        RedisUrl.read(url)
        return url

    def require_model(self) -> SummaryModel:
        if (model := self.default_model) is None:
            raise Invalid(
                "No summary model is set, and no note is admitted without one. Set FANBOARD_SUMMARY_MODEL to "
                f"a litellm model, or to {SMALL_GATE} to run one on this machine."
            )
        require_supported(model.name)
        return model


def _required(url: SecretStr | None, variable: str) -> str:
    if url is None:
        raise Invalid(f"{variable} is not set. Set it, or run the whole stack with `fanboard up`.")
    return url.get_secret_value()
