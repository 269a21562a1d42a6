"""Candidates, budgets and the choice of the next job. All of it is pure."""
