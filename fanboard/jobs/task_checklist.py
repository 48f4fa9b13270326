"""Tasks from a Markdown checklist."""

import re

from fanboard.jobs.task_rows import Drafts
from fanboard_domain.errors import Invalid

ITEM = re.compile(
    r"\s*(?:(?:[-*+]|\d+[.)])\s*)?\[(?P<mark>\s*[^\]\w]?\s*|\s*[xX]\s*)\](?![(\[:])\s*(?P<text>.*)"
)
HEADING = re.compile(r"(#{1,6})\s+\S")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_COMMENT = re.compile(r"^[ \t]*<!--.*?-->", re.DOTALL | re.MULTILINE)


def checklist(source: str, text: str) -> Drafts:
    """Its open items, each after those nested in it. Ticked ones count too, so ticking renames none."""
    drafts, count, fence = Drafts(), 0, ""
    headings = dict[int, str]()
    enclosing = list[tuple[int, str, str]]()  # The indent, place and text of each item that a line is in.
    text = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    for number, line in enumerate(text.expandtabs(4).split("\n"), 1):
        place, indent = f"{source}, line {number}", len(line) - len(line.lstrip())
        if line.strip() and not fence:
            enclosing = [each for each in enclosing if each[0] < indent]
        if (edge := _FENCE.match(line)) and edge[1].startswith(fence):
            fence = "" if fence else edge[1]
        if not fence and (item := ITEM.match(line)):
            count += 1
            if (mark := item["mark"].strip()) not in ("", "x", "X"):
                raise Invalid(f"{place}: [{mark}] is neither open nor ticked. Write [ ] or [x].")
            if not mark:
                above = "\n".join([*headings.values(), *(f"- {each[2]}" for each in enclosing)])
                context = f"In its checklist, this task is under:\n{above}" if above else None
                drafts[place] = {
                    "name": f"task-{count}",
                    "goal": item["text"],
                    "context": context,
                    "after": [],
                }
                for parent in (drafts[each[1]] for each in enclosing if each[1] in drafts):
                    parent["after"].append(f"task-{count}")
            enclosing.append((indent, place, item["text"]))
        elif enclosing and (draft := drafts.get(enclosing[-1][1])):
            draft["goal"] += "\n" + line[min(indent, enclosing[-1][0] + 2) :]
        elif not fence and (heading := HEADING.match(line)):
            level = len(heading[1])
            headings = {each: headings[each] for each in headings if each < level} | {level: line.strip()}
    if not drafts:
        cause = (
            "every item is ticked" if count else "it is Markdown with no checklist, such as '- [ ] Fix it'"
        )
        raise Invalid(f"{source} holds no task: {cause}.")
    return {place: draft | {"goal": draft["goal"].strip()} for place, draft in drafts.items()}
