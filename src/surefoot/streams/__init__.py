"""Related tasks in order, and paired comparisons of arms on them."""
