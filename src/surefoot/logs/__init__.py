"""Other tools' experiment logs."""
