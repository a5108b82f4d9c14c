"""Screens that give frames and take input."""
