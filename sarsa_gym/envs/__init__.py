"""Tasks: the model, the env that plays it, and ways to build, compile and show one."""
