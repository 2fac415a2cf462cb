"""Sharing one memory between the owner's machines, through a folder that another program carries.

A round takes in the other devices' files and writes this one's. What is in them is cargo.
"""
