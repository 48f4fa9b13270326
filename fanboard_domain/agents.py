"""Where released programs import the argument of `Client.define_agent`. `fanboard.client` has it too."""

from fanboard_domain.work.agents import Agent

__all__ = ["Agent"]
