# The columns as they are.
name: plain
keep: []  # only these columns; empty keeps all
drop: []
engineered: {}  # such as area: {op: product, of: [length, width]}
min_count: 5  # rarer categories are pooled
max_categories: 100
