# A mix of L1, with the share l1_ratio, and L2.
name: elastic_net
strength: 1.0
l1_ratio: 0.5
