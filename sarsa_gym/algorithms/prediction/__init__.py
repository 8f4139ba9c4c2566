"""What `TD` stands on: its settings, reading a given policy, and an agent that follows one."""
