"""Headless Chromium, with a record of every console error and every request."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

_PATIENCE = 120_000  # ms, for a loaded machine


@contextmanager
def chromium() -> Iterator[Browser]:
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install chromium to test the page in a browser")
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"], timeout=_PATIENCE)
        yield browser
        browser.close()


@dataclass
class Tab:
    page: Page
    errors: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)

    def chart(self, key: str):
        """A section's chart, once it is drawn."""
        self.page.evaluate("key => document.getElementById(key).scrollIntoView()", key)
        expect(self.page.locator(f"#{key} .trace").first).to_be_attached()
        return self.page.locator(f"#{key} .chart")

    def draw_all(self) -> None:
        for key in self.page.eval_on_selector_all(".chart", "charts => charts.map(chart => chart.dataset.chart)"):
            self.chart(key)

    def point_at(self, mark) -> None:
        """Plotly lays a sheet over its marks, so the mouse goes by position."""
        box = mark.bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


@contextmanager
def opened(browser: Browser, url: str, **context) -> Iterator[Tab]:
    """On leaving, it fails for any console error and for any request beyond `url`."""
    tab = Tab(browser.new_page(**context))
    tab.page.set_default_timeout(_PATIENCE)
    tab.page.on("console", lambda message: tab.errors.append(message.text) if message.type == "error" else None)
    tab.page.on("pageerror", lambda error: tab.errors.append(str(error)))
    tab.page.on("request", lambda request: tab.requests.append(request.url))
    try:
        tab.page.goto(url)
        yield tab
        assert tab.errors == []
        assert tab.requests and [each for each in tab.requests if not each.startswith(re.split("[?#]", url)[0])] == []
    finally:
        tab.page.close()
