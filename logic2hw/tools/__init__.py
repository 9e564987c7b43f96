"""Thin runners of outside programs."""
