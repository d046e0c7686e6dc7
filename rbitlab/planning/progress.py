"""Progress through work that has several parts."""

from rbitlab.aliases import Progress


def part_of(progress: Progress, done: int, parts: int) -> Progress:
    """For one of several equal parts of the work."""
    if progress is None:
        return None
    return lambda share: progress((done + share) / parts)
