"""What DAG files share. Imported on every parse, so nothing here does I/O or loads a heavy library."""
