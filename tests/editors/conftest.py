import shutil

import pytest

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, as a Playwright `Browser`. While it lives, Playwright holds this thread's asyncio loop."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.fail("Chromium is not on PATH. Run .ci/editors.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as running:
        yield running
