"""Array files, folders of files and published data sets."""
