"""Opening a study, asking and telling, the loop, and its status."""
