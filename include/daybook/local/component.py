"""`python -m daybook.local.component NAME`: an Airflow component, started faster than by `airflow NAME`."""

import sys

from daybook.local import speedups

if __name__ == "__main__":
    speedups.collect_garbage_less_often()
    if "scheduler" in sys.argv:
        speedups.give_sqlite_a_finer_clock()
        speedups.preload_for_the_first_task()
    if {"api-server", "triggerer"} & set(sys.argv):
        speedups.serve_only_the_current_task_api()
    from airflow.__main__ import main

    main()
