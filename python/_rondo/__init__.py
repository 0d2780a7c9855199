"""The parts of the module rondo. Programs import that, and nothing from here."""
