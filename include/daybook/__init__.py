"""Daybook. Airflow imports this package on every command, so it stays free of imports."""
