"""Checking, repairing, erasing and moving what is stored."""
