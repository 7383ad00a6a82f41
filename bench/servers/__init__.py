"""Each server that is measured, with its load generator. A Lab stops them."""
