"""Files and iterators, as a load reads them."""
