"""Doing one job: an edit, a combination or a run."""
