"""Opens Airflow's database for a command that starts no scheduler."""

import os

from daybook.local.home import Home, inside_deployment


def open_airflow(log_level: str = "CRITICAL") -> None:
    """Make Airflow's connections available to this process: the deployment's, or else the local ones."""
    os.environ["AIRFLOW__LOGGING__LOGGING_LEVEL"] = log_level
    if not inside_deployment():
        from daybook.local import seed
        from daybook.local.abandoned import fail_abandoned_runs

        home = Home.activate()
        seed.migrate(home)
        seed.apply(home, seed.read_settings(), addresses={})
        fail_abandoned_runs()
