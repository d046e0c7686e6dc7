"""What an experiment is: schedules, trial tables, files and simulation."""
