"""How steps reach a learner: from an env, from a log, or from a loop of the user's own."""
