import json
import os
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from logic2hw.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("LOGIC2HW_CORPUS"):
        pytest.skip("LOGIC2HW_CORPUS does not name the folder of real models")
    return Path(os.environ["LOGIC2HW_CORPUS"]).resolve()


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs the command line, and asserts its exit status."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        result = Result(stop.value.code, *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def page():
    """A page of headless Chromium, in which a script error fails the test."""
    from playwright.sync_api import sync_playwright

    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        opened, errors = playwright.chromium.launch(executable_path=browser).new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
        assert errors == []


@pytest.fixture(scope="session")
def tool():
    """The path of a program that pip does not install. Without it, the test skips."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not on PATH")


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell starts background jobs deaf to Ctrl-C, and the commands that tests start would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
