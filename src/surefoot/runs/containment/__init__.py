"""What a job may read and write, and how that is enforced."""
