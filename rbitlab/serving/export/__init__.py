"""`rbitlab export`: the gallery and the lessons as static pages."""
