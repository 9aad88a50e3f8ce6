"""The Daybook page in the Airflow UI."""
