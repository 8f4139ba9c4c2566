"""What `Planner` is made of: counts of outcomes, hopeful values for exploring, and the answer."""
