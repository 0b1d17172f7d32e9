"""Recipes: the built-in YAML files and their loader."""
