"""Readers of data: tables, arrays and images."""
