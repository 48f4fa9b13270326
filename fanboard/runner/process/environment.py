"""A program's environment: what it inherits of the runner's, and what its task adds."""

import os
import re
from collections.abc import Mapping

from fanboard.runner.process.credentials import Grant, without_credentials
from fanboard_domain.credentials import KEY_PREFIX
from fanboard_domain.errors import Invalid
from fanboard_domain.work.subtasks import TaskTerms
from fanboard_domain.work.variables import check_names
from fanboard_secrets.environment import is_secret_variable

# These would point git, ours or an agent's, at the user's own checkout or index.
OF_A_CHECKOUT = frozenset(
    {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}
)
# Claude Code marks its children with the first two, and refuses to start as one.
_NEVER = {"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "OLDPWD", "GIT_CONFIG_PARAMETERS", *OF_A_CHECKOUT}
# The service's settings, and ways to a credential that hold none themselves.
_PRIVATE = re.compile(
    r"FANBOARD_(\w+_OPTIONS|DATABASE_URL|REDIS_URL|SESSION|MCP_CONFIG)|.*ASKPASS.*|DBUS_SESSION_BUS_ADDRESS"
)
_ANY_KEY = re.compile(rf"{KEY_PREFIX}[\w-]{{43}}")
_GIT_SETTING = re.compile(r"GIT_CONFIG_(COUNT|(KEY|VALUE)_\d+)")
_PRIVATE_GIT_KEY = re.compile(r"extraheader$|^credential\b.*\.helper$|token|secret|pass(w|$)", re.IGNORECASE)
# Linux starts no program that has a variable or an argument of over 128 KiB.
_VARIABLE_BYTES = 100_000


def task_variables(task: TaskTerms) -> dict[str, str]:
    """What its agent and its check both get."""
    if taken := sorted(task.vars.keys() & os.environ.keys()):
        raise Invalid(f"vars: the runner has a variable {taken[0]} of its own, which a task cannot replace.")
    try:
        check_names(task.vars)  # The service has too, but what runs here must not rest on that.
    except ValueError as error:
        raise Invalid(f"vars: {error}.") from None
    return task.vars | {
        "FANBOARD_TASK": str(task.task_id),
        "FANBOARD_TASK_NAME": task.name or "",
        "FANBOARD_ATTEMPT": str(task.attempt),
        "FANBOARD_GOAL": task.goal.encode()[:_VARIABLE_BYTES].decode(errors="ignore"),
    }


def inherited(environment: Mapping[str, str], grant: Grant) -> dict[str, str]:
    """Everything but the credentials that `grant` does not give. No program gets a key of Fanboard's."""
    kept = {
        name: value
        for name, value in environment.items()
        if not (name in _NEVER or _GIT_SETTING.fullmatch(name) or _ANY_KEY.search(value))
        and (grant.gives(name) or not (_PRIVATE.fullmatch(name) or is_secret_variable(name, value)))
    }
    return kept | _git_settings(environment)


def _git_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """Git refuses to run if its numbered settings have a gap, so those that stay are numbered afresh."""
    count, kept = environment.get("GIT_CONFIG_COUNT", "").strip(), dict[str, str]()
    for number in range(min(int(count), len(environment)) if count.isdecimal() else 0):
        key, value = (environment.get(f"GIT_CONFIG_{part}_{number}", "") for part in ("KEY", "VALUE"))
        if key and not _PRIVATE_GIT_KEY.search(key) and without_credentials(both := f"{key} {value}") == both:
            place = len(kept) // 2
            kept |= {f"GIT_CONFIG_KEY_{place}": key, f"GIT_CONFIG_VALUE_{place}": value}
    return kept | {"GIT_CONFIG_COUNT": str(len(kept) // 2)} if kept else {}
