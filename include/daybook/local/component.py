"""`python -m daybook.local.component NAME`: an Airflow component, started faster than by `airflow NAME`."""

import gc


def collect_garbage_less_often() -> None:
    """Airflow's start builds millions of lasting objects, which Python by default scans again and again."""
    gc.set_threshold(50_000, 20, 20)


if __name__ == "__main__":
    collect_garbage_less_often()
    from airflow.__main__ import main

    main()
