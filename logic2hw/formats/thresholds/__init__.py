"""Readers of threshold nets that are saved as plain weights."""
