"""Environments behind one batched protocol: adapters for Python ones, and compiled worlds."""
