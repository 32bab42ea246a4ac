"""Sample statistics, Mendel errors, kinship and the HTML report."""
