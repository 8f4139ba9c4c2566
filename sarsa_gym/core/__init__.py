"""What environments and agents both stand on. Imports neither."""
