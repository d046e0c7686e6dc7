"""The interactive parts of a page."""

from rbitlab.widgets.answers import hand_in
from rbitlab.widgets.base import download
from rbitlab.widgets.controls import Choice, Seed, Slider, Text, Times, Toggle, Upload, sliders
from rbitlab.widgets.exercises import exercise, explain, predict, question, task
from rbitlab.widgets.explorer import explore
from rbitlab.widgets.folds import deeper

__all__ = [
    "Choice",
    "Seed",
    "Slider",
    "Text",
    "Times",
    "Toggle",
    "Upload",
    "deeper",
    "download",
    "exercise",
    "explain",
    "explore",
    "hand_in",
    "predict",
    "question",
    "sliders",
    "task",
]
