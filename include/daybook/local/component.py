"""`python -m daybook.local.component NAME`: an Airflow component, started faster than by `airflow NAME`."""

import gc
import sys


def collect_garbage_less_often() -> None:
    """Airflow's start builds millions of lasting objects, which Python by default scans again and again."""
    gc.set_threshold(50_000, 20, 20)


def _give_sqlite_a_finer_clock() -> None:
    """SQLite's now() drops the fraction, so the scheduler would leave a new run waiting for the next whole second."""
    from sqlalchemy.ext.compiler import compiles
    from sqlalchemy.sql.functions import now

    compiles(now, "sqlite")(lambda *_, **__: "strftime('%Y-%m-%d %H:%M:%f000', 'now')")


if __name__ == "__main__":
    collect_garbage_less_often()
    if "scheduler" in sys.argv:
        _give_sqlite_a_finer_clock()
    from airflow.__main__ import main

    main()
