"""`junit.xml`: a test for each finding, which fails only if it is new, and one for the conclusion."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from corpus.report import Report
from reports import overview, wording
from reports.conclusion import Conclusion
from reports.rendering import printable


def _add(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    """ElementTree escapes markup, but would write the control characters that XML forbids."""
    element = SubElement(parent, tag, {key: printable(str(value)) for key, value in attributes.items()})
    element.text = printable(text)
    return element


def junit(report: Report, conclusion: Conclusion, items: list[overview.Item]) -> bytes:
    root = Element("testsuites")
    suite = _add(root, "testsuite", name="fuzz", time=report.seconds)
    for item in items:
        entry = item.entry
        test = _add(suite, "testcase", classname=entry.backend, name=entry.id)
        if not entry.is_new:
            _add(test, "skipped", message=f"{entry.status}: {entry.title}")
            continue
        parts = [wording.graph_text(item.finding), wording.side_by_side(item.finding)] if item.finding else []
        severity = entry.severity and f"Severity {entry.severity}: {entry.severity_reason}."
        # GitLab shows only the body of a failure, so the title is there too.
        body = "\n\n".join(filter(None, [entry.title, severity, *parts, entry.baseline, entry.path]))
        _add(test, "failure", body, message=entry.title, type=entry.kind)
    for line in report.failures:
        _add(_add(suite, "testcase", classname="fuzz", name=line), "failure", line, message=line)
    for fixed in report.fixed:
        test = _add(suite, "testcase", classname=fixed.backend, name=fixed.id)
        _add(test, "system-out", f"fixed in {fixed.version}")
    if conclusion.has_error:
        test = _add(suite, "testcase", classname="fuzz", name=conclusion.headline)
        _add(
            test, "error", "\n".join([conclusion.headline, *conclusion.problems]), message=conclusion.headline
        )
    if not len(suite):  # CI systems take a file without tests for a broken job
        _add(suite, "testcase", classname="fuzz", name=conclusion.headline)
    _add(suite, "system-out", "\n".join([conclusion.headline, *conclusion.warnings]))
    paths = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    for name, path in paths.items():
        suite.set(name, str(len(suite.findall(path))))
    indent(root)
    return tostring(root, encoding="utf-8", xml_declaration=True) + b"\n"
