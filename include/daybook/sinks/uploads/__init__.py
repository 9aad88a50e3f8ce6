"""Files from the upload folder to a bucket: `selection` picks them, and `sync` sends those that differ."""
