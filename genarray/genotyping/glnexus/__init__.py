"""GLnexus, with its presets for DeepVariant."""
