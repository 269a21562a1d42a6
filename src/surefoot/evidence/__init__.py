"""Pure statistics: noise, gates, curves and the Pareto front."""
