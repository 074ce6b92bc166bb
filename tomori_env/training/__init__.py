"""Recipes that train policies."""
