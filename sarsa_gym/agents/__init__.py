"""Agents: the rules, the loop that feeds them, and the table that they fill."""
