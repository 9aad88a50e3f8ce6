"""The state folder of a local Airflow, and the environment that points Airflow at it.

Airflow reads its environment when it is imported, so `Home.activate` comes before any import of it.
"""

import base64
import json
import os
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path

from dotenv import load_dotenv

from daybook import settings

# Suited to one machine and a few DAGs. The user's environment outranks these.
TUNING = {
    "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
    "AIRFLOW__CORE__PARALLELISM": "4",
    "AIRFLOW__CORE__TEST_CONNECTION": "Enabled",
    "AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
    "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.1",
    "AIRFLOW__SCHEDULER__MP_START_METHOD": "forkserver",
    "AIRFLOW__SCHEDULER__MP_FORKSERVER_PRELOAD": "daybook.dagkit.preload",
    "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "2",
    "AIRFLOW__DAG_PROCESSOR__BUNDLE_REFRESH_CHECK_INTERVAL": "2",
    "AIRFLOW__LOGGING__NAMESPACE_LEVELS": "airflow.dag_processing.manager=WARNING",  # or it logs each refresh
    "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "60",  # one API server, on a machine that the tasks keep busy
    "AIRFLOW__API__INSTANCE_NAME": "Daybook",
    "AIRFLOW__API__DEFAULT_WRAP": "True",  # or a log hides the end of a line, which says what to do
}


@dataclass(frozen=True)
class Home:
    folder: Path
    demo: bool

    @classmethod
    def activate(cls, *, demo: bool = False) -> "Home":
        """Create the folder if need be, and set this process's environment, which its children inherit."""
        _load_dotenv()
        root = settings.home()
        root.mkdir(parents=True, exist_ok=True, mode=0o700)
        home = cls(root / "demo" if demo else root, demo)
        home.airflow.mkdir(parents=True, exist_ok=True, mode=0o700)
        if demo:
            home._isolate_demo()
        defaults = {
            **TUNING,
            "AIRFLOW__CORE__DAGS_FOLDER": str(settings.PROJECT_ROOT / "dags"),
            "AIRFLOW__CORE__PLUGINS_FOLDER": str(settings.PROJECT_ROOT / "plugins"),
            # airflow.cfg names the folder that it was made in, which may have moved since.
            "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(home.logs),
            "AIRFLOW__LOGGING__DAG_PROCESSOR_CHILD_PROCESS_LOG_DIRECTORY": str(home.logs / "dag_processor"),
            "DAYBOOK_EXPORT_ROOT": str(home.folder / "exports"),
            **home._keys(),
        }
        os.environ.update({name: value for name, value in defaults.items() if not settings.text(name)})
        os.environ.update(
            DAYBOOK_HOME=str(home.folder),
            AIRFLOW_HOME=str(home.airflow),
            AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=f"sqlite:///{home.airflow}/airflow.db",
            AIRFLOW__CORE__EXECUTOR="LocalExecutor",
            AIRFLOW__API__HOST="127.0.0.1",
            AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS="False",
            AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE=str(home._passwords_file),
            PATH=os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
        )
        os.environ["NO_PROXY"] = os.environ["no_proxy"] = ",".join(
            filter(None, [settings.text("no_proxy") or settings.text("NO_PROXY"), "127.0.0.1"])
        )
        return home

    @property
    def airflow(self) -> Path:
        return self.folder / "airflow"

    @property
    def logs(self) -> Path:
        return self.airflow / "logs"

    @property
    def password(self) -> str:
        """Of the user `admin`."""
        return _kept(self._passwords_file, {"admin": secrets.token_urlsafe(12)})["admin"]

    @property
    def _passwords_file(self) -> Path:
        return self.airflow / "passwords.json"

    def _keys(self) -> dict[str, str]:
        fresh = {
            "AIRFLOW__CORE__FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_urlsafe(64),
            "AIRFLOW__API__SECRET_KEY": secrets.token_urlsafe(32),
        }
        return _kept(self.airflow / "keys.json", fresh)

    def _isolate_demo(self) -> None:
        """No real setting or connection may reach the demo, or generated data could land beside real data."""
        for name in list(os.environ):
            if name.startswith(("AIRFLOW", "DAYBOOK_", "AWS_")):
                del os.environ[name]
        os.environ.update(
            DAYBOOK_DEMO="1",
            DAYBOOK_UPLOAD_ROOT=str(self.folder / "uploads"),
            DAYBOOK_YAHOO_RATE="0",
            AWS_EC2_METADATA_DISABLED="true",
            AIRFLOW__API__INSTANCE_NAME="Daybook demo: generated data",
            AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION="False",
            AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE="False",  # only what the user triggers runs
        )


def _load_dotenv() -> None:
    """Also pins relative folders, as the components have another working folder. Those in .env start beside it."""
    _pin_folders(Path.cwd())
    folder = settings.PROJECT_ROOT if settings.IS_CHECKOUT else settings.home()
    load_dotenv(folder / ".env", interpolate=False)
    _pin_folders(folder)


def _pin_folders(start: Path) -> None:
    for name in ("DAYBOOK_HOME", "DAYBOOK_EXPORT_ROOT", "DAYBOOK_UPLOAD_ROOT", "DAYBOOK_DRIVERS"):
        if (typed := settings.text(name)) and ":" not in typed:  # not an address
            os.environ[name] = str(start / Path(typed).expanduser())


def _kept(path: Path, fresh: dict[str, str]) -> dict[str, str]:
    """The secrets in `path`, which only its owner can read. The first call stores `fresh` there."""
    if not path.exists():
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            json.dump(fresh, file)
    stored: dict[str, str] = json.loads(path.read_text())
    return stored


def inside_deployment() -> bool:
    """True in the container of an Airflow that `daybook` did not start. Commands then use that Airflow as it is."""
    deployed = settings.text("ASTRONOMER_ENVIRONMENT") or settings.text("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN")
    return bool(deployed) and not settings.text("DAYBOOK_HOME")
