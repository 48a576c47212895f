"""Facts about git repositories, read from the disk as data."""
