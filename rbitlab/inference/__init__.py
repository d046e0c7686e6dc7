"""From trials to answers."""
