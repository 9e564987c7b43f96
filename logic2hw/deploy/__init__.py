"""What a build writes, runs and reports."""

from logic2hw.deploy.building import build, verify_build
from logic2hw.deploy.comparing import equivalent
from logic2hw.deploy.report import Report

__all__ = ["Report", "build", "equivalent", "verify_build"]
