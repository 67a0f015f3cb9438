"""index.html in a real browser, opened from a file."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from findings import mixed_run, run_of

from reports.folder import summary_files

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,900 --dump-dom"
).split()
HELPERS = """
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((each) => each.textContent.trim());
const shown = () => all(".finding").filter((each) => each.offsetHeight).map((each) => each.id);
const search = (words) => {
  const box = document.querySelector("[type=search]");
  box.value = words;
  box.dispatchEvent(new Event("input", {bubbles: true}));
  return shown();
};
"""


def browse(report, out, script):
    """What the script returns when it is run at the end of the page."""
    probe = f"""<script>{HELPERS}
    document.body.dataset.result = JSON.stringify((() => {{ {script} }})());</script>"""
    (out / "index.html").write_bytes(summary_files(report, out)["index.html"] + probe.encode())
    flags = [*FLAGS, f"--user-data-dir={out / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    done = subprocess.run([CHROMIUM, *flags, (out / "index.html").as_uri()], capture_output=True, timeout=120)
    result = re.search(r'<body data-result="([^"]*)"', done.stdout.decode())
    assert result, done.stderr
    return json.loads(html.unescape(result[1]))


def test_200_findings_can_be_read_filtered_and_copied(tmp_path):
    report = mixed_run(tmp_path)
    report.findings += [replace(report.findings[2], id=f"more{i}") for i in range(196)]
    seen = browse(
        report,
        tmp_path,
        """
        const copied = [];
        navigator.clipboard.writeText = async (text) => copied.push(text);
        all("#hostile button").forEach((button) => button.click());
        const everything = shown().length, searched = search("ADD  gives");
        search("");
        all("[value=flaky], [value=fixed]").forEach((box) => box.click());
        all("details").forEach((each) => (each.open = true));
        return {
          copied, everything, searched, checked: shown(),
          marked: texts("#wrong .wrong"), culprit: texts("#wrong .culprit"),
          injected: all("img, script, a:not([href^='./'])").length,
          message: texts("#hostile .error")[0],
          overflows: document.documentElement.scrollWidth > innerWidth,
        };""",
    )
    folder = tmp_path / "findings" / "hostile"
    assert seen.pop("copied") == [(folder / name).read_text("utf-8") for name in ("repro.py", "issue.md")]
    assert "</script><img src=x" in seen.pop("message")
    assert seen == {
        "everything": 201,
        "searched": ["wrong"],
        "checked": ["wrong", "hostile", "known"],
        "marked": ["4.0", "5.0"],
        "culprit": ["Add"],
        "injected": 2,  # the page's script and the probe
        "overflows": False,
    }


def test_a_run_without_findings_shows_what_was_tested(tmp_path):
    seen = browse(run_of(tmp_path, {}), tmp_path, 'return texts("h1, #filter, #operators tr + tr > *");')
    assert seen == ["fuzz No new findings", "Add", "7", "3", "", "Tan", "never reached"]
