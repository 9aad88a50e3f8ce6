"""Export files: a dated file for each run, and `latest` with the complete current table."""
