"""The commands of `fanboard`, with their arguments and flags."""

import pkgutil
import tomllib

import click

from tests.stack import ROOT


def read(stack):
    script = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]["fanboard"]
    return _command("fanboard", pkgutil.resolve_name(script))


def _command(name, command):
    found = {name: {}}
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for position, each in enumerate(arguments, 1):
        found[f"{name} > argument {position}"] = _traits(each)
    for each in command.params:
        if isinstance(each, click.Option):
            for flag in [*each.opts, *each.secondary_opts]:
                found[f"{name} > {flag}"] = _traits(each) | {"takes_a_value": not each.is_flag}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            found |= _command(f"{name} {child}", command.get_command(context, child))
    return found


def _traits(parameter):
    info = parameter.to_info_dict()
    kind = info["type"]
    traits = {
        "required": info["required"] or None,
        "repeats": info["multiple"] or info["nargs"] == -1 or None,
        "variable": info["envvar"],
        "choices": [str(choice) for choice in kind.get("choices", ())] or None,
        "exclusiveMinimum" if kind.get("min_open") else "minimum": kind.get("min"),
        "exclusiveMaximum" if kind.get("max_open") else "maximum": kind.get("max"),
        "types": _types(parameter.type),
    }
    default = "computed" if callable(info["default"]) else info["default"]
    return {trait: value for trait, value in traits.items() if value is not None} | {"default": default}


def _types(kind):
    if isinstance(kind, click.types.IntParamType):
        return ["integer"]
    return ["integer", "number"] if isinstance(kind, click.types.FloatParamType) else None
