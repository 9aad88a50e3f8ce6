"""Where data is kept: export files, the price database and S3."""
