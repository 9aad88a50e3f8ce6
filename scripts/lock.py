"""Writes requirements.txt and constraints.txt from pyproject.toml. Run it as `make lock`."""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HEADER = "# Generated from pyproject.toml by `make lock`. Do not edit.\n"


def requirements():
    """The image brings its own Airflow, and refuses any other."""
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return HEADER + "".join(f"{line}\n" for line in dependencies if not line.startswith("apache-airflow=="))


def main():
    (ROOT / "requirements.txt").write_text(requirements())
    options = "--universal --all-extras --group test --group bench --no-header --no-annotate --quiet"
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "-o", "constraints.txt"]
    subprocess.run([*command, *options.split(), *sys.argv[1:]], cwd=ROOT, check=True)
    constraints = ROOT / "constraints.txt"
    constraints.write_text(HEADER + constraints.read_text())


if __name__ == "__main__":
    main()
