"""Schedules: stored jobs that start on a cron line."""
