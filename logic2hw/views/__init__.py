"""Plots and pages. Importing this package imports no plotting library."""
