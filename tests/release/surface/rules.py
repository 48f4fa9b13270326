"""Which differences from a release would break a program written against it."""

import operator

# Without one of these, anything goes. So it may be dropped or widened, but not added.
LIMITS = {
    **dict.fromkeys(["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"], operator.le),
    **dict.fromkeys(["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"], operator.ge),
    **dict.fromkeys(["types", "choices"], lambda was, now: all(each in now for each in was)),
    **dict.fromkeys(["required", "closed", "pattern", "format"], operator.eq),
}
# Any other trait must stay as it is, but for these.
MAY_GROW = {"values", "flags", "statuses", "bases", "labels"}
MAY_SHRINK = {"gives"}


def breaks(released, today):
    """One line for each."""
    found = []
    for name, was in released.items():
        if name in today:
            found += [f"{name}: {change}" for change in _changes(was, today[name])]
        elif (parent := _parent(name)) in today or parent not in released:
            found.append(f"{name}: is gone")
    for name, now in today.items():
        if name not in released and now.get("required") and _parent(name) in released:
            found.append(f"{name}: is new and required")
    return found


def _parent(name):
    return name.rpartition(" > ")[0]


def _changes(was, now):
    for trait in sorted({*was, *now}):
        if not _is_kept(trait, was, now):
            yield f"{trait} was {was.get(trait, 'unset')}, and is {now.get(trait, 'unset')}"


def _is_kept(trait, was, now):
    if trait in LIMITS:
        return trait not in now or (trait in was and LIMITS[trait](was[trait], now[trait]))
    if trait not in was or trait not in now:
        return trait not in was
    if trait in MAY_GROW:
        return all(each in now[trait] for each in was[trait])
    if trait in MAY_SHRINK:
        return all(each in was[trait] for each in now[trait])
    return was[trait] == now[trait]
