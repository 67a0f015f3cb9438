"""index.html in a real browser, opened from a file."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from findings import finding, mixed_run, run_of

from reports.folder import summary_files

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,900 --dump-dom "
    "--allow-file-access-from-files"
).split()
HELPERS = """
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((each) => each.textContent.trim());
const shown = () => all(".finding").filter((each) => each.offsetHeight).map((each) => each.id);
const search = (words, name = "words") => {
  const box = document.querySelector(`[name=${name}]`);
  box.value = words;
  box.dispatchEvent(new Event("input", {bubbles: true}));
  return shown();
};
"""


def browse(report, out, script, address="", width=1260):
    """What the script returns when it is run at the end of the page, in a frame of that width."""
    probe = f"""<script>{HELPERS}
    parent.document.body.dataset.result = JSON.stringify((() => {{ {script} }})());</script>"""
    (out / "index.html").write_bytes(summary_files(report, out)["index.html"] + probe.encode())
    (out / "frame.html").write_text(f'<body><iframe src="index.html{address}" width="{width}" height="800">')
    flags = [*FLAGS, f"--user-data-dir={out / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    done = subprocess.run([CHROMIUM, *flags, (out / "frame.html").as_uri()], capture_output=True, timeout=120)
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
          marked: texts("#wrong .wrong"), culprit: texts("#wrong .culprit text"),
          injected: all("img, script, a:not([href^='./'], [href^='#'], [href^='?'])").length,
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
        "culprit": ["Add(x, x)", "\u2192 y"],
        "injected": 2,  # the page's script and the probe
        "overflows": False,
    }


def test_a_run_without_findings_shows_what_was_tested(tmp_path):
    report = run_of(tmp_path, {})
    report.progress.run["--ops"], report.date = ["Add", "Cos", "Tan"], "2026-03-01 02:30"
    script = """return [texts("h1, time, #filter, .cases"), all("#operators tr").map((row) =>
        [...row.cells].map((cell) => cell.textContent).join("|"))];"""
    assert browse(report, tmp_path, script) == [
        [
            "fuzz No new findings",
            "2026-03-01 02:30 UTC",
            "Cases: 90 passed, 10 failed, 0 unsupported, 0 undecided.",
        ],
        [
            "operator|passed|failed|refused|see",
            "Add|7|3||",
            "Cos|never generated|",
            "Tan|no verdict|",
            "all cases|90|10|0|",
        ],
    ]


def padded_run(out):
    x = {"x": np.float32([[[1, 2, 3]]])}
    pad = "(float[1,1,3] x) => (float[1,1,7] y) <int64[6] p = {0,0,2,0,0,2}> { y = Pad(x, p) }"
    pool = (
        '(float[1,1,3] x) => (float[1,1,3] y) { y = MaxPool<auto_pad = "SAME_UPPER", kernel_shape = [2]>(x) }'
    )
    div = "(float[1,1,3] x) => (float[1,1,3] y) <float c = {3}> { t = Mul(x, x) y = Div(c, t) }"
    findings = {
        "pool-add123": finding(pool, [x]),
        "pad": finding(pad, [x], actual=np.full((1, 1, 7), -1.2345678e-13, np.float32)),
        "div": finding(div, [x]),
    }
    report = run_of(out, findings)
    report.findings += [replace(report.findings[2], id=f"more{i}") for i in range(40)]
    report.backends["onnxruntime"].operators["com.microsoft.QLinearGlobalAveragePool"] = {"passed": 1234567}
    return report


def test_filters_match_whole_names_and_live_in_the_address(tmp_path):
    script = """
        const linked = shown(), head = texts(".new-findings a");
        search("", "operator");
        const words = ["pad", "add", "auto_pad", "pool-add123"].map((each) => search(each));
        search("");
        search("high", "severity");
        document.querySelector("#pad summary").click();
        document.querySelector("#pad summary").click();
        search("pool", "rows");
        const rows = all("#operators tbody th").filter((each) => each.offsetHeight).length;
        return {linked, head, words, rows, address: location.search + location.hash};"""
    assert browse(padded_run(tmp_path), tmp_path, script, "?operator=MaxPool") == {
        "linked": ["pool-add123"],
        "head": ["1 high", "42 medium"],
        "words": [["pad"], [], ["pool-add123"], ["pool-add123"]],
        "rows": 1,
        "address": "?severity=high&rows=pool#pad",
    }


@pytest.mark.parametrize("width", [390, 1260])
def test_a_link_opens_its_finding_in_view_and_nothing_is_cut(width, tmp_path):
    script = """
        const target = document.getElementById("div"), top = Math.round(target.getBoundingClientRect().top);
        const isOpen = target.open, atTop = target.contains(document.elementFromPoint(100, 10));
        all("details").forEach((each) => (each.open = true));
        const edge = document.documentElement.clientWidth;
        const cut = all("body *").filter((each) => each.getBoundingClientRect().right > edge
            || (each.scrollWidth > each.clientWidth && getComputedStyle(each).overflowX !== "visible"
                && !each.closest("svg")));
        return {isOpen, top, atTop, cut: cut.map((each) => each.outerHTML.slice(0, 80)),
            boxes: texts("#div .graph :is(.node, .culprit) text"), arrows: all("#div .graph path").length,
            inputs: texts("#div .inputs")};"""
    assert browse(padded_run(tmp_path), tmp_path, script, "?operator=Pad#div", width) == {
        "isOpen": True,
        "top": 0,
        "atTop": True,
        "cut": [],
        "boxes": ["Mul(x, x)", "\u2192 t", "Div(c, t)", "c = 3.", "\u2192 y"],
        "arrows": 4,
        "inputs": ["x = [[[1., 2., 3.]]]"],
    }
