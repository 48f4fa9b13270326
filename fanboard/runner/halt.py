"""A fault that no attempt can get past."""

from fanboard_domain.errors import Invalid


class Halt(Invalid):
    """The runner takes no more work. The attempt that met it is handed back, and not counted."""
