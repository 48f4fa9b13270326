"""What a strict coordinator may call in Claude Code. Every tool call loads this, so it imports nothing."""

# An allowlist, as the service's own is, so a tool of unknown kind is denied.
COORDINATION_TOOLS = frozenset(
    {
        *("Agent", "Task", "ListAgents", "SendMessage", "TaskOutput", "TaskStop"),
        *("AskUserQuestion", "SendUserMessage", "StructuredOutput", "EnterPlanMode", "ExitPlanMode"),
        *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
        *("Skill", "ToolSearch"),
        *("ScheduleWakeup", "CronCreate", "CronDelete", "CronList"),
    }
)


def denial(tool: str) -> dict[str, str]:
    reason = (
        f"This conversation is the strict coordinator of a Fanboard mission, so it has no {tool}. Delegate "
        "the work with the `fanboard` server's `spawn_task`. If the mission is over, tell the user that "
        "/clear starts a conversation with every tool."
    )
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}
