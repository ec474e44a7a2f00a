"""Tuning a learner and its thresholds on replays of the data, as they are and after a change."""
