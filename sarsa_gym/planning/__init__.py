"""Learning from a model: Dyna's replay, and the counts, explorer and answer of `Planner`."""
