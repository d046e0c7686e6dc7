"""A class: what students send, where it is kept, and the instructor's page."""
