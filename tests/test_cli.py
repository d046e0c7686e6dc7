"""What any command does."""

import subprocess
import sys
from importlib.metadata import version

from rbitlab.study.samples import three_techniques

COMMAND = [sys.executable, "-m", "rbitlab"]


def test_the_version_is_that_of_the_installed_package():
    printed = subprocess.check_output([*COMMAND, "--version"], text=True)
    assert printed == f"rbitlab {version('rbitlab')}\n"


def test_a_reader_that_stops_early_causes_no_complaint(tmp_path):
    three_techniques().to_csv(tmp_path / "log.csv", index=False)
    with subprocess.Popen(
        [*COMMAND, "analyze", tmp_path / "log.csv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as command:
        command.stdout.close()
        assert command.stderr.read() == b""
    assert command.returncode == 141
