"""From a source to raw cells, with one file for each kind of file."""
