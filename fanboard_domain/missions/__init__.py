"""Missions and research runs, with their coordinators' playbooks."""
