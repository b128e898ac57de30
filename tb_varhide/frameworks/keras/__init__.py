"""Keras: its files, and how to record a live model."""
