"""The variant catalog: each variant once, whatever its spelling, and who has it."""
