project:
  name: daybook
# Otherwise each start edits requirements.txt.
disable_astro_run: true
postgres:
  # Airflow 3.4 needs PostgreSQL 14 or later, and the CLI's default is 12.
  tag: "17"
  # CrateDB takes 5432.
  port: 5435
