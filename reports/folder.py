"""The files of a finding's folder, and the pages that sum up a run."""

import io
import zipfile
from pathlib import Path

from corpus.files import Files, finding_files, within_smallest
from corpus.finding import Finding
from corpus.report import Report
from reports import overview
from reports.conclusion import conclude
from reports.conformance import conformance_files
from reports.issue import ATTACHMENTS, issue_text
from reports.junit import junit
from reports.page import page
from reports.regression import regression_files
from reports.rendering import render
from reports.repro import LARGE, repro_files


def _attachment_names(finding: Finding, files: Files) -> list[str]:
    names = ("model.onnx", "inputs.npz", *finding.attachments, "repro.py", LARGE)
    return [name for name in dict.fromkeys(names) if name in files]


def essential_files(finding: Finding, title: str) -> Files:
    """The files that every release of fuzz has written for a finding, and the arrays of its repro."""
    files = finding_files(finding) | repro_files(finding, title)
    issue = issue_text(finding, title, files["repro.py"].decode(), _attachment_names(finding, files))
    return {**files, "issue.md": issue.encode(errors="replace")}


def _zipped(files: Files) -> bytes:
    """Without dates, so that the same files give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def folder_files(finding: Finding, title: str) -> Files:
    """GitHub takes a zip file as an attachment, and few of the other kinds."""
    files = essential_files(finding, title) | regression_files(finding)
    files[ATTACHMENTS] = _zipped({name: files[name] for name in _attachment_names(finding, files)})
    if finding.smallest:
        files |= within_smallest(repro_files(finding.smallest, "The smallest form of the case."))
    return files


def summary_files(report: Report, out: Path) -> Files:
    items, conclusion = overview.items(report, out), conclude(report)
    summary = render("summary.md", report=report, conclusion=conclusion, overview=overview, items=items)
    return {
        "index.html": page(report, conclusion, items),
        "summary.md": summary.encode(),
        "junit.xml": junit(report, conclusion, items),
        **conformance_files(report),
    }
