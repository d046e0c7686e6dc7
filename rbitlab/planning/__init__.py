"""Before the experiment: what a schedule can teach."""
