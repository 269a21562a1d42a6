"""The user's files: which are code, inputs or secrets, and the snapshot of them."""
