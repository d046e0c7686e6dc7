"""The tool Be the participant."""

from rbitlab.widgets.experiment.page import Experiment

__all__ = ["Experiment"]
