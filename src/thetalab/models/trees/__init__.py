"""What families of trees are made of: binning columns, growing a tree, walking trees, and boosting."""
