"""The `daybook` command: Airflow without Docker."""
