"""Another store as an input: merging two, or cutting a subset out of one."""
