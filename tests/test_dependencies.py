"""The uses of our dependencies that are most likely to differ between their releases.

`.ci/run` also runs these tests on the lowest releases that pyproject.toml allows.
"""

import tomllib
from pathlib import Path

import pytest
from commands import fuzz
from packaging.requirements import Requirement
from packaging.version import Version
from typer.main import get_command
from typer.testing import CliRunner

from backends.host.releases import published
from fuzz.cli.app import app


def test_every_dependency_has_a_lower_bound():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    for text in project["dependencies"]:
        assert any(each.operator == ">=" for each in Requirement(text).specifier), text


@pytest.mark.parametrize("command", ["", *get_command(app).commands, "backends install"])
def test_help(command):
    result = CliRunner().invoke(app, [*command.split(), "--help"], catch_exceptions=False)
    assert result.exit_code == 0 and "Usage:" in result.output


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check", "Missing argument"),
        ("accept", "Missing argument"),
        ("run --jobs 0", "Invalid value for '--jobs'"),
        ("run --nope", "No such option"),
    ],
)
def test_bad_usage(command, message):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 2 and message in result.output


def test_a_release_is_listed_and_installed(tmp_path, monkeypatch):
    monkeypatch.setenv("FUZZ_CACHE", str(tmp_path))
    assert Version("0.1.99") in published("onnxslim")
    assert "onnxslim 0.1.99 is ready" in fuzz("backends", "install", "onnxslim==0.1.99", cwd=tmp_path).stdout
