"""Turns Cirq operations into a few kinds of gate, and fuses those into blocks."""
