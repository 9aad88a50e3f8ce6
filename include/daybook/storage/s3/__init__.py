"""S3, for uploads and exports alike. Importing any module here but `address` loads boto3."""
