"""The search: an annealer and a loop of exact subproblems, on one objective."""
