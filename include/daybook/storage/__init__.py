"""Where files are kept: a folder or S3 behind one interface, and the S3 client that uploads share."""
