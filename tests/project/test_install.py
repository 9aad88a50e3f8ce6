"""The wheel, installed outside the checkout."""

import os
import subprocess
import sys
import zipfile

from tests.servers import ROOT


def test_the_wheel_alone_runs_the_demo_without_java_or_real_settings(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path / "site"),  # ahead of the editable install
        "PATH": "",
        "JAVA_HOME": str(tmp_path / "no-java"),
        "DAYBOOK_HOME": str(tmp_path / "home"),
        "DAYBOOK_EXPORT_ROOT": str(tmp_path / "real-exports"),
    }
    script = "from daybook import settings; assert not settings.IS_CHECKOUT\nfrom daybook.local.cli import main; main()"
    demo = subprocess.run(
        [sys.executable, "-c", script, "demo"], env=environment, cwd=tmp_path, text=True, capture_output=True
    )
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert demo.stdout.count(" succeeded\n") == 4
    latest = sorted(map(str, (tmp_path / "home/demo/exports").glob("*/*/latest.csv")))
    assert len(latest) == 14
    assert all(path in demo.stdout for path in latest)
    assert not (tmp_path / "real-exports").exists()
