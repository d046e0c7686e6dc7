"""One file of views for each lesson."""
