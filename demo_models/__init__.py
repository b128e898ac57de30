"""Runnable models whose sharing is known."""
