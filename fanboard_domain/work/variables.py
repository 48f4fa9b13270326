"""A task's `vars`: environment variables for its program and its check.

They come through the service, and a runner runs only what its own user asked for. So none may be a variable
that makes a shell, a loader, an interpreter or git run something else, or that redirects an agent.
"""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from fanboard_domain.arguments import Text

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")
_STEERING = re.compile(
    r"""
    # Shells, and where programs find their settings.
      (.*_)?OPTIONS | .*OPTS | (CD|F|MAN|MODULE|GCONV_|LOC|NLS|CLASS|GO|LIB|C|PKG_CONFIG_|LIBRARY_)?PATH
    | IFS | ENV | BASH.* | ZDOTDIR | SHELL | PS[0-4] | PROMPT_COMMAND | GLOBIGNORE | POSIXLY_CORRECT
    | EXECIGNORE | OPTIND | INPUTRC | HISTFILE | TMPPREFIX | (READ)?NULLCMD | .*ASKPASS | (MAN|SYSTEMD_)PAGER
    | (.*_|GNUPG)?HOME | PWD | OLDPWD | TMPDIR | XDG_.* | EDITOR | VISUAL | PAGER | BROWSER | LESS(OPEN|CLOSE)
    # Loaders, interpreters, and build and test tools.
    | LD_.* | DYLD_.* | GLIBC_.* | MALLOC_.* | OPENSSL_.* | PYTHON.* | PYTEST_.* | PIP_.* | UV_.*
    | NODE_.* | NPM_.* | BUN_.* | PERL.* | RUBY.* | GEM_.* | BUNDLE_.* | LUA_.* | PHP(RC|_.*) | DOTNET_.*
    | VIRTUAL_ENV | CONDA.* | (SHLIB|COMPILER)_PATH | GCC_EXEC_PREFIX
    | CARGO.* | RUST(C|C_.*|FLAGS|UP_.*) | GO(FLAGS|ROOT|ENV|TOOLCHAIN) | (GNU)?MAKE(FLAGS|FILES)? | CC | CXX
    # Git, the network, and agents.
    | GIT_.* | SSH_.* | .*_PROXY | SSL_CERT_.* | .*_CA_BUNDLE | HOSTALIASES
    | FANBOARD_.* | ANTHROPIC_.* | CLAUDE.* | OPENAI_.* | CODEX_.*
    """,
    re.VERBOSE,
)
# Programs read these in lower case too.
_STEERING_IN_ANY_CASE = re.compile(r".*_PROXY|NPM_CONFIG_.*", re.IGNORECASE)


def check_names(variables: dict[str, str]) -> dict[str, str]:
    for name in variables:
        if not _NAME.fullmatch(name):
            raise ValueError(f"{name[:100]!r} is no variable's name: use letters, digits and _")
        if _STEERING.fullmatch(name) or _STEERING_IN_ANY_CASE.fullmatch(name):
            raise ValueError(f"{name} can steer a shell, a loader, git or an agent: choose another name")
    return variables


Variables = Annotated[
    dict[str, Annotated[Text, Field(max_length=10_000)]], Field(max_length=50), AfterValidator(check_names)
]
