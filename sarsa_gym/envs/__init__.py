"""Gymnasium envs that play a model: the registered ones, files, and `compile`."""
