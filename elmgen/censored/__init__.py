"""Sensors that clip or round, and static maps."""
