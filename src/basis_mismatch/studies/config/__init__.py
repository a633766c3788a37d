"""A config as models, and its studies resolved and checked."""
