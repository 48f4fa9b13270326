"""Where credentials are kept, and which of them each kind of program is given.

A path that starts with `~` is looked for in the user's home, and one that starts with `$` is in a variable.
"""

import os
import pwd
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase, translate
from functools import cache
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Grant:
    """`variables` are globs. `stores` can be read, and what is written to `lasting` paths is kept."""

    variables: tuple[str, ...] = ()
    stores: tuple[str, ...] = ()
    lasting: tuple[str, ...] = ()

    def __or__(self, other: "Grant") -> "Grant":
        return Grant(
            self.variables + other.variables, self.stores + other.stores, self.lasting + other.lasting
        )

    def gives(self, variable: str) -> bool:
        return any(fnmatchcase(variable.upper(), glob.upper()) for glob in self.variables)


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


NOTHING = Grant()
PROXIES = Grant(("*_PROXY",))
AWS = Grant(("AWS_*",), _words("~/.aws $AWS_SHARED_CREDENTIALS_FILE $AWS_WEB_IDENTITY_TOKEN_FILE"))
GOOGLE_CLOUD = Grant(
    ("GOOGLE_*", "CLOUDSDK_*"), _words("~/.config/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS")
)
AZURE = Grant(("AZURE_*",), _words("~/.azure $AZURE_CONFIG_DIR $AZURE_FEDERATED_TOKEN_FILE"))

# These also say which mirror to use. A program that may not have their credentials gets the other lines.
REGISTRY_SETTINGS = _words("""
    ~/.npmrc $NPM_CONFIG_USERCONFIG ~/.yarnrc ~/.yarnrc.yml ~/.bunfig.toml ~/.config/pnpm/rc
    ~/.config/pip/pip.conf ~/.pip/pip.conf /etc/pip.conf $PIP_CONFIG_FILE ~/.config/uv/uv.toml ~/.condarc
    ~/.m2/settings.xml ~/.gradle/gradle.properties ~/.bundle/config ~/.nuget/NuGet/NuGet.Config
""")
GIT_SETTINGS = _words("~/.gitconfig ~/.config/git/config $GIT_CONFIG_GLOBAL")
REGISTRIES = PROXIES | Grant(
    _words("""
        NPM_* NODE_AUTH_TOKEN YARN_* PNPM_* BUN_* PIP_* UV_* POETRY_* PDM_* CONDA_* CARGO_* GOPROXY GOAUTH
        BUNDLE_* GEM_* COMPOSER_AUTH MAVEN_* ORG_GRADLE_* NUGET_* ARTIFACTORY_* NEXUS_* CODEARTIFACT_* HEX_*
    """),
    REGISTRY_SETTINGS
    + _words("""
        ~/.netrc $NETRC ~/.cargo/credentials ~/.cargo/credentials.toml ~/.gem/credentials
        ~/.config/pypoetry/auth.toml ~/.config/composer/auth.json ~/.local/share/uv/credentials
    """),
)

# An agent renews its login as it works, and the old one may then be void, so that file lasts.
_CLAUDES = ("~/.claude/.credentials.json", "$CLAUDE_CONFIG_DIR/.credentials.json")
CLAUDE = PROXIES | Grant(
    ("ANTHROPIC_*", "CLAUDE_CODE_*", "OTEL_*"),
    (*_CLAUDES, "~/.claude.json", "$CLAUDE_CONFIG_DIR/.claude.json", "~/.config/anthropic"),
    (*_CLAUDES, "~/.claude/projects", "$CLAUDE_CONFIG_DIR/projects"),
)
_CODEXS = ("~/.codex/auth.json", "$CODEX_HOME/auth.json")
CODEX = PROXIES | Grant(
    ("OPENAI_*", "CODEX_*", "AZURE_OPENAI_*"),
    (*_CODEXS, "~/.codex/config.toml", "$CODEX_HOME/config.toml"),
    (*_CODEXS, "~/.codex/sessions", "$CODEX_HOME/sessions"),
)
_OTHER_LOGINS = _words("""
    ~/.gemini/oauth_creds.json ~/.qwen/oauth_creds.json ~/.local/share/opencode/auth.json
    ~/.local/share/amp/secrets.json ~/.config/cursor/auth.json ~/.config/goose/secrets.yaml
""")
OTHER_MODELS = PROXIES | Grant(
    _words("""
        GEMINI_* GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY OPENROUTER_* MISTRAL_* DEEPSEEK_* GROQ_* XAI_*
        TOGETHER* FIREWORKS_* COHERE_* CEREBRAS_* PERPLEXITY* MOONSHOT_* DASHSCOPE_* ZAI_* OLLAMA_* LITELLM_*
        LLM_* AZURE_API_* AWS_BEARER_TOKEN_BEDROCK AIDER_* AMP_* CURSOR_* OPENCODE_* GOOSE_* COPILOT_*
        FANBOARD_AGENT_API_KEY FANBOARD_AGENT_OPTIONS
    """),
    _OTHER_LOGINS,
    _OTHER_LOGINS,
)

_NEVER_GIVEN = _words("""
    ~/.ssh ~/.gnupg $GNUPGHOME ~/.git-credentials ~/.config/git/credentials ~/.cache/git/credential
    ~/.config/gh $GH_CONFIG_DIR ~/.config/glab-cli ~/.config/hub ~/.config/tea ~/.config/github-copilot
    ~/.docker $DOCKER_CONFIG ~/.config/containers/auth.json ~/.kube $KUBECONFIG ~/.config/helm
    ~/.pypirc ~/.pgpass $PGPASSFILE ~/.my.cnf ~/.vault-token ~/.terraform.d/credentials.tfrc.json
    ~/.terraformrc ~/.config/doctl ~/.config/rclone
    ~/.pulumi/credentials.json ~/.oci ~/.s3cfg ~/.boto ~/.databrickscfg ~/.fly
    ~/.cache/huggingface/token ~/.cache/huggingface/stored_tokens ~/.config/sops ~/.config/op ~/.1password
    ~/.password-store ~/.local/share/keyrings ~/.local/share/kwalletd ~/.local/share/python_keyring
    ~/.mozilla ~/.config/google-chrome ~/.config/chromium ~/.Xauthority
    ~/.bash_history ~/.zsh_history ~/.local/share/fish/fish_history ~/.psql_history
    /etc/shadow /etc/ssl/private /run/secrets /run/credentials
    $SSH_AUTH_SOCK $XDG_RUNTIME_DIR /run/user /run/dbus /run/systemd/private /run/screen
    /run/docker.sock /run/docker /run/podman /run/containerd /run/libvirt $DOCKER_HOST
    $VSCODE_GIT_IPC_HANDLE $VSCODE_IPC_HOOK_CLI
""")
_SOCKETS_IN_TEMPORARY_FOLDER = ("ssh-??????*", "tmux-[0-9]*", ".X11-unix", "krb5cc_*", "vscode-*.sock")
_GRANTS = (AWS, GOOGLE_CLOUD, AZURE, REGISTRIES, CLAUDE, CODEX, OTHER_MODELS)
STORES = (*_NEVER_GIVEN, *GIT_SETTINGS, *(store for grant in _GRANTS for store in grant.stores))

_BASES = {"~/.config": "XDG_CONFIG_HOME", "~/.local/share": "XDG_DATA_HOME", "~/.cargo": "CARGO_HOME"}
_LOGIN_IN_URL = re.compile(r"(?<=://)(?!git@)[^\s/@]+@")
_SECRET_LINE = re.compile(
    r"^.*(_auth|auth(token|ident)|token|passw(or)?d|passphrase|secret|api_?key|extraheader)[\w\"']*\s*[=:>].*$"
    r"|^BUNDLE_\w*__\w*: .*:.*$",
    re.IGNORECASE | re.MULTILINE,
)


def homes() -> set[Path]:
    """ssh finds the home by the user's id, and most other programs by `HOME`."""
    found = {Path.home()}
    with suppress(KeyError):  # A container may run under an id that has no name.
        found.add(Path(pwd.getpwuid(os.getuid()).pw_dir))
    return {home.resolve() for home in found}


def located(names: Iterable[str]) -> set[Path]:
    """Those that exist, with every link followed."""
    in_homes = cache(homes)
    paths = (path for name in names for path in _spellings(name, in_homes))
    return {Path(path).resolve() for path in paths if path.startswith("/") and os.access(path, os.F_OK)}


def sockets_in(folders: Iterable[Path]) -> set[Path]:
    names = re.compile("|".join(map(translate, _SOCKETS_IN_TEMPORARY_FOLDER)))
    return {folder / name for folder in folders for name in os.listdir(folder) if names.match(name)}  # noqa: PTH208


def without_credentials(settings: str) -> str:
    return _SECRET_LINE.sub("", _LOGIN_IN_URL.sub("", settings))


def _spellings(name: str, in_homes: Callable[[], set[Path]]) -> Iterator[str]:
    if name.startswith("$"):
        variable, slash, rest = name[1:].partition("/")
        values = os.environ.get(variable, "").removeprefix("unix://").split(os.pathsep)
        yield from (value + slash + rest for value in values if value)
    elif name.startswith("~"):
        yield from (f"{home}{name[1:]}" for home in in_homes())
        for base, variable in _BASES.items():
            if name.startswith(f"{base}/"):
                yield from _spellings(f"${variable}{name.removeprefix(base)}", in_homes)
    else:
        yield name
