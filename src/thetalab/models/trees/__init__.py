"""What families of trees are made of: binning columns, growing and walking trees, and boosting."""
