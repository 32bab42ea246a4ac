"""The web service: recipes, a store's read-only routes, htsget and one page."""
