"""The commands, each a thin function, in a module with those that are related."""
