"""One file for each learning rule. Section numbers are those of Sutton and Barto, 2nd edition."""
