"""Sample statistics and the HTML report."""
